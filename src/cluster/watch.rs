//! Keeps one type's objects in the inventory.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::runtime::watcher::{self, Event};

use super::cache::{Cache, Change};
use super::stored::Stored;
use crate::engine::{Fields, SyncState, Value};
use crate::policy::ResourceType;

const FIRST_DELAY: Duration = Duration::from_millis(200);
const LONGEST_DELAY: Duration = Duration::from_secs(5);

/// Returns only when the type is no longer served.
pub async fn follow(cache: Arc<Cache>, resource: Arc<ResourceType>) {
    let (inventory, key) = (&cache.inventory, resource.qualified());
    let mut delay = FIRST_DELAY;
    loop {
        let api = Stored::api(&cache.client, &resource, "");
        let mut events = std::pin::pin!(watcher::watcher(api, watcher::Config::default()));
        let mut listed = Vec::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(stored)) => {
                    listed.push(reuse_unchanged(&cache, &key, stored.into_value(&resource)))
                }
                Ok(Event::InitDone) => {
                    inventory.replace(&key, std::mem::take(&mut listed));
                    cache.announce(&Change::Listed);
                }
                Ok(Event::Apply(stored)) => {
                    delay = FIRST_DELAY;
                    inventory.insert(&resource, stored.into_value(&resource));
                    cache.announce(&Change::Object(&resource));
                }
                Ok(Event::Delete(stored)) => {
                    let gone = stored.into_value(&resource);
                    inventory.remove(&resource, gone.namespace(), gone.name());
                    cache.announce(&Change::Object(&resource));
                }
                Err(error) => {
                    let (code, cause) = status_of(&error);
                    // What was listed stays usable through an outage, but not once access is refused.
                    let failed =
                        matches!(code, 401 | 403 | 404) || (code != 410 && inventory.state(&key) != SyncState::Synced);
                    if failed {
                        cache.fail(&key, super::access::explain_failure(&key, code, &cause));
                    }
                    if code == 404 {
                        return;
                    }
                    tracing::debug!(resource = key, cause, "watch interrupted");
                    tokio::time::sleep(delay.mul_f64(rand::random_range(0.5..1.0))).await;
                    delay = (delay * 2).min(LONGEST_DELAY);
                    if failed {
                        break;
                    }
                }
            }
        }
    }
}

/// During a relist, shares what has not changed, so that memory does not double.
fn reuse_unchanged(cache: &Cache, key: &str, listed: Value) -> Value {
    let same = |held: &Value| {
        held.uid() == listed.uid() && held.at("metadata.resourceVersion") == listed.at("metadata.resourceVersion")
    };
    cache.inventory.get(key, listed.namespace(), listed.name()).filter(same).unwrap_or(listed)
}

fn status_of(error: &watcher::Error) -> (u16, String) {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(kube::Error::Api(status))
        | WatchStartFailed(kube::Error::Api(status))
        | WatchFailed(kube::Error::Api(status))
        | WatchError(status) => (status.code, status.message.clone()),
        other => (0, other.to_string()),
    }
}
