//! Kubernetes objects, Parapet documents and reviews to test with.

use super::{Value, json, repository, text};

/// A review recorded from kube-apiserver 1.34.
pub fn recorded(name: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(repository(&format!("tests/fixtures/reviews/{name}.json"))).unwrap())
        .unwrap()
}

pub fn stream(objects: &[&Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

/// A copy with the value at a JSON pointer set, or removed if it is null.
pub fn with(object: &Value, pointer: &str, value: Value) -> Value {
    let mut copy = object.clone();
    let (parents, last) = pointer.rsplit_once('/').unwrap();
    let parent = parents.split('/').skip(1).fold(&mut copy, |parent, key| match key.parse::<usize>() {
        Ok(index) => &mut parent[index],
        Err(_) => &mut parent[key],
    });
    let last = last.replace("~1", "/");
    match value {
        Value::Null => drop(parent.as_object_mut().unwrap().remove(&last)),
        value => parent[last] = value,
    }
    copy
}

pub fn namespace(name: &str, labels: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
}

pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

pub fn pod_spec(image: &str) -> Value {
    json!({"containers": [{"name": "app", "image": image}]})
}

/// Passes the default packs.
pub fn good_pod_spec() -> Value {
    recorded("deployment-create-compliant")["request"]["object"]["spec"]["template"]["spec"].clone()
}

pub fn pod(namespace: &str, name: &str, spec: Value) -> Value {
    object("v1", "Pod", namespace, name, spec)
}

/// Any built-in workload kind around a Pod spec.
pub fn workload(kind: &str, namespace: &str, name: &str, mut spec: Value) -> Value {
    let labels = json!({"app": name});
    if matches!(kind, "Job" | "CronJob") {
        spec["restartPolicy"] = "Never".into();
    }
    let template = json!({"metadata": {"labels": labels}, "spec": spec});
    let (api_version, spec) = match kind {
        "Job" => ("batch/v1", json!({"template": template})),
        "CronJob" => ("batch/v1", json!({"schedule": "* * * * *", "jobTemplate": {"spec": {"template": template}}})),
        "ReplicationController" => ("v1", json!({"selector": labels, "template": template})),
        "DaemonSet" => ("apps/v1", json!({"selector": {"matchLabels": labels}, "template": template})),
        _ => ("apps/v1", json!({"replicas": 2, "selector": {"matchLabels": labels}, "template": template})),
    };
    object(api_version, kind, namespace, name, spec)
}

pub fn deployment(namespace: &str, name: &str, spec: Value) -> Value {
    workload("Deployment", namespace, name, spec)
}

pub fn budget(namespace: &str, app: &str) -> Value {
    object(
        "policy/v1",
        "PodDisruptionBudget",
        namespace,
        app,
        json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": app}}}),
    )
}

pub fn document(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "parapet.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A Policy with these Rego rules. `spec` holds its `match` and whatever else it needs.
pub fn policy(name: &str, mut spec: Value, rules: &str) -> Value {
    spec["validate"] = json!({"rego": format!("package test\n{rules}")});
    document("Policy", name, spec)
}

pub fn on(kind: &str) -> Value {
    json!({"match": {"kinds": [kind]}})
}

pub fn exception(namespace: &str, policy: &str, workload: Value) -> Value {
    let spec = json!({"policies": [policy], "workloads": [workload], "owner": "sre", "reason": "migrating", "permanent": true});
    object("parapet.dev/v1alpha1", "Exception", namespace, "waiver", spec)
}

fn plural(object: &Value) -> String {
    let kind = text(&object["kind"]).to_lowercase();
    kind.strip_suffix('y')
        .map_or_else(|| kind.clone() + if kind.ends_with('s') { "es" } else { "s" }, |stem| format!("{stem}ies"))
}

pub fn collection_path(object: &Value) -> String {
    let (api_version, namespace) = (text(&object["apiVersion"]), text(&object["metadata"]["namespace"]));
    let within = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
    format!("/{}/{api_version}{within}/{}", if api_version == "v1" { "api" } else { "apis" }, plural(object))
}

pub fn path(object: &Value) -> String {
    format!("{}/{}", collection_path(object), text(&object["metadata"]["name"]))
}

pub fn create(object: &Value) -> Value {
    let (group, version) = text(&object["apiVersion"]).split_once('/').unwrap_or(("", "v1"));
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": format!("{:x}", rand::random::<u64>()), "operation": "CREATE", "object": object, "oldObject": null,
        "kind": {"group": group, "version": version, "kind": object["kind"]},
        "resource": {"group": group, "version": version, "resource": plural(object)},
        "name": object["metadata"]["name"], "namespace": object["metadata"]["namespace"],
        "userInfo": {"username": "dev@example.com", "groups": ["developers"]},
    }})
}

pub fn update(old: &Value, new: &Value) -> Value {
    with(&with(&create(new), "/request/operation", "UPDATE".into()), "/request/oldObject", old.clone())
}

/// A folder whose `rules.yaml` holds these documents.
pub fn rules(documents: &[&Value]) -> super::Folder {
    super::Folder::with(&[("rules.yaml", &stream(documents))])
}

pub fn mutation(name: &str, kind: &str, mutate: Value) -> Value {
    document("Policy", name, json!({"match": {"kinds": [kind]}, "mutate": mutate}))
}

pub fn config_map(namespace: &str, name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data})
}
