//! An object from the API server, parsed straight into the engine's representation.

use std::borrow::Cow;
use std::sync::Arc;

use kube::api::{ApiResource, ObjectMeta};
use kube::core::DynamicResourceScope;
use kube::{Api, Client, Resource};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::engine::{Fields, Value, json};
use crate::policy::ResourceType;

#[derive(Clone, Debug)]
pub struct Stored {
    /// Only what kube's watcher reads.
    meta: ObjectMeta,
    value: Value,
    /// Who last wrote anything but the status, by the name that it gave itself.
    pub manager: Arc<str>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Authors {
    metadata: Option<Box<Authors>>,
    managed_fields: Vec<Author>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Author {
    manager: String,
    time: String,
    subresource: String,
}

fn last_manager(object: &str) -> Arc<str> {
    let authors =
        serde_json::from_str::<Authors>(object).unwrap_or_default().metadata.unwrap_or_default().managed_fields;
    let editors = authors.into_iter().filter(|author| author.subresource != "status");
    // Times are whole seconds, and a controller often answers a write within the same one.
    editors
        .max_by_key(|author| (author.time.clone(), author.manager != "kube-controller-manager"))
        .unwrap_or_default()
        .manager
        .into()
}

impl Stored {
    pub fn api(client: &Client, resource: &ResourceType, namespace: &str) -> Api<Self> {
        let described = ApiResource {
            group: resource.group.clone(),
            version: resource.version.clone(),
            api_version: resource.api_version(),
            kind: resource.kind.clone(),
            plural: resource.plural.clone(),
        };
        if resource.namespaced && !namespace.is_empty() {
            Api::namespaced_with(client.clone(), namespace, &described)
        } else {
            Api::all_with(client.clone(), &described)
        }
    }

    /// Lists leave the type out of built-in objects.
    pub fn into_value(self, resource: &ResourceType) -> Value {
        let mut value = self.value;
        if !value.field("kind").is_present() {
            value.set("apiVersion", resource.api_version().into());
            value.set("kind", resource.kind.as_str().into());
            if let Ok(fields) = value.as_object_mut() {
                return std::mem::take(fields).into_value();
            }
        }
        value
    }
}

impl<'de> Deserialize<'de> for Stored {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        // One absurdly nested object must not stop its whole type from being listed.
        let value = json::parse_object(raw.get())
            .or_else(|_| json::parse_metadata(raw.get()))
            .map_err(serde::de::Error::custom)?;
        let resource_version = Some(value.text_at("metadata.resourceVersion").to_owned());
        Ok(Self {
            meta: ObjectMeta { resource_version, ..Default::default() },
            value,
            manager: last_manager(raw.get()),
        })
    }
}

impl Resource for Stored {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}
