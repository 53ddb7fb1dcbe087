//! Keeps the ValidatingWebhookConfiguration equal to what the policies need.

mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use futures::StreamExt;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use kube::api::{Patch, PatchParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use serde_json::json;
use tokio::sync::watch;

pub use webhooks::Lane;

use super::certificates::Certificates;
use crate::engine::World;
use crate::policy::Json;

/// Also keeps replicas with different policies, as in a rollout, from fighting in a tight loop.
const PAUSE: Duration = Duration::from_millis(500);

pub struct Registration {
    pub client: Client,
    pub name: String,
    pub url: String,
    pub world: watch::Receiver<World>,
    pub certificates: Arc<Certificates>,
}

impl Registration {
    fn api(&self) -> Api<ValidatingWebhookConfiguration> {
        Api::all(self.client.clone())
    }

    fn desired(&self) -> Json {
        let world = self.world.borrow().clone();
        let bundle = base64::prelude::BASE64_STANDARD.encode(&self.certificates.current.borrow().authority_pem);
        let endpoint = |lane: Lane| json!({"url": format!("{}{}", self.url, lane.path()), "caBundle": bundle});
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": self.name, "labels": {"app.kubernetes.io/managed-by": "parapet"}},
            "webhooks": webhooks::all(&world.set, &world.inventory.kinds(), &endpoint),
        })
    }

    pub async fn apply(&self) -> anyhow::Result<()> {
        let (api, parameters) = (self.api(), PatchParams::apply("parapet").force());
        super::timely(api.patch(&self.name, &parameters, &Patch::Apply(self.desired()))).await.map(drop)
    }

    /// Applies it again whenever the policies, the certificate or the stored configuration change.
    pub async fn maintain(mut self) -> anyhow::Result<()> {
        let only_ours = watcher::Config::default().fields(&format!("metadata.name={}", self.name));
        let edits = watcher(self.api(), only_ours).default_backoff();
        let mut edits = std::pin::pin!(edits.filter(|event| std::future::ready(
            event.as_ref().is_ok_and(|event| !matches!(event, watcher::Event::Init))
        )));
        let mut identity = self.certificates.current.subscribe();
        let mut applied = self.desired();
        loop {
            let edited = tokio::select! {
                changed = self.world.changed() => changed.map(|()| false)?,
                changed = identity.changed() => changed.map(|()| false)?,
                _ = edits.next() => true,
            };
            if !edited && self.desired() == applied {
                continue;
            }
            applied = self.desired();
            while let Err(error) = self.apply().await {
                tracing::error!("cannot update the webhook registration: {error:#}");
                tokio::time::sleep(PAUSE * 4).await;
            }
            tokio::time::sleep(PAUSE).await;
        }
    }
}
