//! The objects that policies can see as context, filled from watches or from files.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use parking_lot::RwLock;

use super::{Fields, Settings, Value, ownership};
use crate::policy::Kinds;

#[derive(Clone, Debug, PartialEq)]
pub enum SyncState {
    Pending,
    Synced,
    /// Why the type cannot be read, and how to fix that.
    Failed(String),
}

pub struct Inventory {
    kinds: ArcSwap<Kinds>,
    /// Keyed by `plural.group`.
    types: RwLock<HashMap<String, Stock>>,
    /// Files are all there is, so a type that they do not hold has no objects.
    complete: bool,
}

/// One type's objects. The arrays that policies read are built on demand and kept until a change,
/// so a write costs the same however large the cluster is.
struct Stock {
    state: SyncState,
    namespaces: BTreeMap<Arc<str>, Shelf>,
    array: OnceLock<Value>,
}

#[derive(Default)]
struct Shelf {
    objects: BTreeMap<Arc<str>, Value>,
    array: OnceLock<Value>,
}

impl Stock {
    fn new(state: SyncState) -> Self {
        Self { state, namespaces: BTreeMap::new(), array: OnceLock::new() }
    }

    fn objects(&self) -> impl Iterator<Item = &Value> {
        self.namespaces.values().flat_map(|shelf| shelf.objects.values())
    }

    fn insert(&mut self, object: Value) -> Option<Value> {
        self.array.take();
        let shelf = self.namespaces.entry(object.namespace().into()).or_default();
        shelf.array.take();
        shelf.objects.insert(object.name().into(), object)
    }
}

impl Inventory {
    pub fn for_files(kinds: Kinds) -> Self {
        Self { kinds: ArcSwap::from_pointee(kinds), types: RwLock::default(), complete: true }
    }

    pub fn for_cluster(kinds: Kinds) -> Self {
        Self { complete: false, ..Self::for_files(kinds) }
    }

    pub fn kinds(&self) -> Arc<Kinds> {
        self.kinds.load_full()
    }

    pub fn set_kinds(&self, kinds: Kinds) {
        self.kinds.store(Arc::new(kinds));
    }

    /// The key of a type named by `plural` or `plural.group`.
    pub fn key(&self, name: &str) -> String {
        self.kinds.load().by_name(name).map_or_else(|| name.to_owned(), |resource| resource.qualified())
    }

    pub fn state(&self, name: &str) -> SyncState {
        let absent = if self.complete { SyncState::Synced } else { SyncState::Pending };
        self.types.read().get(&self.key(name)).map_or(absent, |stock| stock.state.clone())
    }

    /// A type's objects as an array: one namespace's, or all. A cluster-scoped type gives all.
    pub fn list(&self, name: &str, namespace: Option<&str>) -> Result<Value, String> {
        let namespace =
            namespace.filter(|_| self.kinds.load().by_name(name).is_none_or(|resource| resource.namespaced));
        if let (true, [resource, namespace, name]) = (self.complete, name.splitn(3, '/').collect::<Vec<_>>().as_slice())
        {
            return Ok(Vec::from_iter(self.get(&self.key(resource), namespace, name)).into());
        }
        let types = self.types.read();
        let stock = match types.get(&self.key(name)) {
            Some(stock @ Stock { state: SyncState::Synced, .. }) => stock,
            Some(Stock { state: SyncState::Failed(why), .. }) => return Err(why.clone()),
            None if self.complete => return Ok(Value::new_array()),
            _ => return Err(format!("{name} have not been listed yet; retry shortly")),
        };
        Ok(match namespace.map(|namespace| stock.namespaces.get(namespace)) {
            None => stock.array.get_or_init(|| stock.objects().cloned().collect::<Vec<_>>().into()).clone(),
            Some(None) => Value::new_array(),
            Some(Some(shelf)) => {
                shelf.array.get_or_init(|| shelf.objects.values().cloned().collect::<Vec<_>>().into()).clone()
            }
        })
    }

    pub fn get(&self, key: &str, namespace: &str, name: &str) -> Option<Value> {
        let types = self.types.read();
        let stock = types.get(key).filter(|stock| stock.state == SyncState::Synced)?;
        stock.namespaces.get(namespace)?.objects.get(name).cloned()
    }

    /// The verified owners of `object` that are held here, nearest first.
    pub fn owners(&self, object: &Value, settings: &Settings) -> Vec<Value> {
        let kinds = self.kinds.load();
        let owner = |child: &Value| {
            let reference = ownership::controller_reference(child)?;
            let resource = kinds.by_kind(reference.group(), reference.text_at("kind"))?;
            let owner = self.get(&resource.qualified(), child.namespace(), reference.text_at("name"))?;
            ownership::owns(&owner, child, settings).then_some(owner)
        };
        std::iter::successors(owner(object), owner).take(ownership::MAX_OWNERS).collect()
    }

    /// Adds or replaces an object, returning the one that it replaced.
    pub fn insert(&self, key: &str, object: Value) -> Option<Value> {
        self.types.write().entry(key.into()).or_insert_with(|| Stock::new(SyncState::Synced)).insert(object)
    }

    pub fn remove(&self, key: &str, namespace: &str, name: &str) -> Option<Value> {
        let mut types = self.types.write();
        let stock = types.get_mut(key)?;
        let shelf = stock.namespaces.get_mut(namespace)?;
        let removed = shelf.objects.remove(name)?;
        shelf.array.take();
        if shelf.objects.is_empty() {
            stock.namespaces.remove(namespace);
        }
        stock.array.take();
        Some(removed)
    }

    /// Swaps in a whole list at once, so that no request sees half of one.
    pub fn replace(&self, key: &str, objects: impl IntoIterator<Item = Value>) {
        let mut stock = Stock::new(SyncState::Synced);
        objects.into_iter().for_each(|object| drop(stock.insert(object)));
        let _freed_after_the_lock = self.types.write().insert(key.into(), stock);
    }

    pub fn fail(&self, key: &str, why: String) {
        let _freed_after_the_lock = self.types.write().insert(key.into(), Stock::new(SyncState::Failed(why)));
    }

    pub fn forget(&self, key: &str) {
        let _freed_after_the_lock = self.types.write().remove(key);
    }
}
