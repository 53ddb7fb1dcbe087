//! Runs a watch for exactly the types that are wanted, as policies and the cluster's types change.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use kube::Client;
use parking_lot::RwLock;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

use super::{Cluster, discovery};
use crate::engine::{Inventory, SyncState};
use crate::policy::{KindPattern, Kinds, ResourceType};

const POLL: Duration = Duration::from_secs(2);
const SLOWEST_REDISCOVERY: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wanted {
    /// Types to watch, by `plural` or `plural.group`.
    pub resources: BTreeSet<String>,
    /// Kinds whose plurals must be learnt when they come to be served.
    pub kinds: Vec<KindPattern>,
}

pub enum Change<'a> {
    Object(&'a Arc<ResourceType>),
    /// A type was listed anew, or can no longer be read.
    Listed,
    /// The cluster's types changed.
    Kinds,
}

type Observer = Box<dyn Fn(&Change) + Send + Sync>;

pub struct Cache {
    pub inventory: Arc<Inventory>,
    pub(super) client: Client,
    wanted: watch::Sender<Wanted>,
    listed: watch::Sender<()>,
    observers: RwLock<Vec<Observer>>,
}

impl Cache {
    pub async fn new(cluster: &Cluster) -> anyhow::Result<Arc<Self>> {
        let kinds = discovery::kinds(&cluster.client, &Kinds::default()).await;
        let kinds = kinds.with_context(|| format!("cannot discover the types of {}", cluster.url))?;
        Ok(Arc::new(Self {
            inventory: Arc::new(Inventory::for_cluster(kinds)),
            client: cluster.client.clone(),
            wanted: watch::Sender::default(),
            listed: watch::Sender::default(),
            observers: RwLock::default(),
        }))
    }

    /// Calls `observer` on the watch's own task after each change, so it must only take note.
    pub fn observe(&self, observer: impl Fn(&Change) + Send + Sync + 'static) {
        self.observers.write().push(Box::new(observer));
    }

    pub(super) fn announce(&self, change: &Change) {
        self.observers.read().iter().for_each(|observer| observer(change));
        if matches!(change, Change::Listed) {
            self.listed.send_replace(());
        }
    }

    pub(super) fn fail(&self, key: &str, why: String) {
        if self.inventory.state(key) != SyncState::Failed(why.clone()) {
            self.inventory.fail(key, why);
            self.announce(&Change::Listed);
        }
    }

    /// Watches these types as well, and waits until each has synced or definitely failed.
    pub async fn add(&self, wanted: &Wanted) {
        let mut listed = self.listed.subscribe();
        self.wanted.send_if_modified(|current| {
            let missing = !wanted.resources.is_subset(&current.resources);
            current.resources.extend(wanted.resources.iter().cloned());
            missing
        });
        while wanted.resources.iter().any(|name| self.inventory.state(name) == SyncState::Pending) {
            let _ = listed.changed().await;
        }
    }

    /// Watches these types and no others.
    pub fn keep_only(&self, wanted: Wanted) {
        self.wanted.send_if_modified(|current| std::mem::replace(current, wanted.clone()) != wanted);
    }

    pub async fn run(self: Arc<Self>) -> anyhow::Result<()> {
        let mut changes = self.wanted.subscribe();
        let (mut tasks, mut running) = (JoinSet::new(), HashMap::<Arc<ResourceType>, AbortHandle>::new());
        let mut search = Search::new();
        loop {
            let wanted = changes.borrow_and_update().clone();
            let withdrawn = running.extract_if(|_, task| task.is_finished()).count() > 0;
            if withdrawn || search.is_due(&self, &wanted).await {
                self.rediscover().await;
            }
            let kinds = self.inventory.kinds();
            let types: BTreeSet<_> = wanted.resources.iter().filter_map(|name| kinds.by_name(name)).collect();
            for (resource, task) in running.extract_if(|resource, _| !types.contains(resource)) {
                task.abort();
                self.inventory.forget(&resource.qualified());
            }
            for resource in types {
                running
                    .entry(resource.clone())
                    .or_insert_with(|| tasks.spawn(super::watch::follow(self.clone(), resource.clone())));
            }
            for name in wanted.resources.iter().filter(|name| kinds.by_name(name).is_none()) {
                self.fail(name, super::access::explain_failure(name, 404, ""));
            }
            while let Some(ended) = tasks.try_join_next() {
                anyhow::ensure!(!ended.is_err_and(|error| error.is_panic()), "a watch crashed");
            }
            if tokio::time::timeout(POLL, changes.changed()).await.is_ok() {
                search = Search::new();
            }
        }
    }

    async fn rediscover(&self) {
        let known = self.inventory.kinds();
        match discovery::kinds(&self.client, &known).await {
            Ok(kinds) if kinds == *known => {}
            Ok(kinds) => {
                self.inventory.set_kinds(kinds);
                self.announce(&Change::Kinds);
            }
            Err(error) => tracing::warn!(%error, "discovery failed"),
        }
    }
}

/// Paces the search for types that are wanted but not served. Full discovery takes a call for each
/// API group, so it backs off, unless one cheap call shows that a missing group has appeared.
struct Search {
    next: Instant,
    delay: Duration,
    groups: Vec<String>,
}

impl Search {
    fn new() -> Self {
        Self { next: Instant::now(), delay: POLL, groups: Vec::new() }
    }

    async fn is_due(&mut self, cache: &Cache, wanted: &Wanted) -> bool {
        let kinds = cache.inventory.kinds();
        let missing = wanted.resources.iter().any(|name| kinds.by_name(name).is_none())
            || wanted.kinds.iter().any(|kind| kinds.by_kind(&kind.group, &kind.kind).is_none());
        if !missing {
            return false;
        }
        if let Ok(groups) = discovery::groups(&cache.client).await
            && groups != self.groups
        {
            *self = Self { groups, ..Self::new() };
        }
        let due = self.next <= Instant::now();
        if due {
            self.next = Instant::now() + self.delay;
            self.delay = (self.delay * 2).min(SLOWEST_REDISCOVERY);
        }
        due
    }
}
