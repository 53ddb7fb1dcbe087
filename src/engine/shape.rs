//! Mistakes in a manifest's structure that would hide its containers from every policy.

use super::{Fields, Settings, Value, workload};
use crate::policy::ResourceType;

/// The path of the first such mistake, and what is wrong there.
pub fn misshapen(object: &Value, resource: &ResourceType, settings: &Settings) -> Option<(String, &'static str)> {
    if object.at("metadata.namespace").is_present() && object.at("metadata.namespace").text().is_none() {
        return Some(("metadata.namespace".into(), "must be a string"));
    }
    let spec = match workload::template_path(resource, settings) {
        Some(template) => format!("{template}.spec"),
        None if resource.is("", "Pod") => "spec".into(),
        None => return None,
    };
    for list in ["containers", "initContainers", "ephemeralContainers", "volumes"] {
        let (path, items) = (format!("{spec}.{list}"), object.at(&spec).field(list));
        if items.is_present() && !matches!(items, Value::Array(_)) {
            return Some((path, "must be a list"));
        }
        if let Some(index) = items.items().iter().position(|item| item.field("name").text().is_none()) {
            return Some((format!("{path}[{index}]"), "needs a `name`"));
        }
    }
    None
}

/// The path at which a built-in workload lacks containers, as a patch or a misindented file does.
pub fn lacks_containers(object: &Value, resource: &ResourceType) -> Option<String> {
    let template = workload::BUILT_IN
        .iter()
        .find(|(group, kind, _)| resource.is(group, kind))
        .map(|(.., path)| format!("{path}."));
    let path = template.or_else(|| resource.is("", "Pod").then(String::new))? + "spec.containers";
    object.at(&path).items().is_empty().then_some(path)
}
