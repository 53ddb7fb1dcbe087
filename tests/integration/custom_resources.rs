//! The documents as custom resources of a real API server.

use crate::support::objects::*;
use crate::support::*;

fn ready(cluster: &Cluster, document: &Value) -> Value {
    eventually("a status", || {
        let stored = cluster.get(&path(document));
        assert_eq!(stored["spec"], document["spec"], "the spec is stored as written");
        Some(stored["status"]["conditions"][0].clone())
            .filter(|condition| condition["observedGeneration"] == stored["metadata"]["generation"])
    })
}

#[test]
fn documents_apply_live_and_report_their_state() {
    let cluster = Cluster::take();
    let shop = cluster.namespace();
    let server = cluster.serve(Folder::new(), "--no-default-packs");
    let binding = document(
        "PolicyBinding",
        "mine",
        json!({"packs": ["mine"], "mode": "enforce", "match": {"namespaces": [shop]}}),
    );
    cluster.apply(&[&binding]).exits(0).says("Warning: [valid-document] PolicyBinding mine: there is no pack `mine`");
    assert_eq!(ready(&cluster, &binding)["reason"], "Incomplete");

    let pattern =
        json!({"match": {"kinds": ["ConfigMap"]}, "validate": {"pattern": {"metadata": {"labels": {"team": "?*"}}}}});
    let (shape, pack) = (
        document("Policy", "team", pattern),
        document("Pack", "mine", json!({"version": "1.0.0", "policies": [{"name": "team"}]})),
    );
    cluster.apply(&[&shape, &pack]).exits(0);
    let configure = || cluster.kubectl(&format!("-n {shop} create configmap a --dry-run=server"));
    wait_until("enforcement", || configure().stderr.contains("[team] team is required (metadata.labels.team)"));
    wait_until("the binding to be ready", || ready(&cluster, &binding)["status"] == "True");
    cluster.kubectl("get policybindings.parapet.dev").exits(0).says("MODE").says("enforce").says("True");

    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}).to_string();
    let check = format!("check - -n {shop} --rules-from cluster --kubeconfig {}", cluster.kubeconfig("admin"));
    server.folder.pipe(&check, &map).exits(1).says("deny [team] team is required");
    cluster.kubectl(&format!("label namespace {shop} parapet.dev/exempt=true")).exits(0);
    server.folder.pipe(&check, &map).exits(0).says("exempt [team] namespace label parapet.dev/exempt=true");
    cluster.kubectl(&format!("label namespace {shop} parapet.dev/exempt-")).exits(0);

    let misspelt = exception(&shop, "taem", json!({"name": "a"}));
    cluster.apply(&[&misspelt]).exits(0);
    assert_eq!(ready(&cluster, &misspelt)["message"], "no policy or pack is named `taem`");

    cluster.kubectl("delete policybindings.parapet.dev mine").exits(0);
    wait_until("enforcement to end", || configure().code == 0);
}

#[test]
fn a_broken_document_is_refused_with_its_line_and_cause() {
    let cluster = Cluster::take();
    let _server = cluster.serve(Folder::new(), "--no-default-packs");
    let refused =
        |document: Value, cause: &str| drop(cluster.apply(&[&document]).exits(1).says("[valid-document] ").says(cause));
    refused(policy("bad", on("Pod"), "\nviolation contains x if { x := ) }"), "Policy bad, Rego:3: ");
    refused(
        document("PolicyBinding", "bad", json!({"policies": ["probes"], "mdoe": "enforce"})),
        "did you mean `mode`?",
    );
    refused(
        document(
            "PolicyBinding",
            "bad",
            json!({"policies": ["minimum-replicas"], "parameters": {"minimum-replicas": {"minimum": "x"}}}),
        ),
        "parameter `minimum`",
    );
    refused(
        document(
            "PolicyBinding",
            "bad",
            json!({"policies": ["probes"], "schedule": {"timeZone": "Mars/Olympus", "windows": [{}]}}),
        ),
        "Mars/Olympus",
    );
    refused(document("Pack", "bad", json!({"version": "one", "policies": []})), "version: ");
    refused(
        with(&exception("default", "probes", json!({"name": "a"})), "/spec/permanent", Value::Null),
        "either `expiresAt` or `permanent: true`",
    );
    refused(
        with(&exception("default", "probes", json!({"name": "a"})), "/spec/expiresAt", "4h".into()),
        "parapet exception new --ttl 4h",
    );
}

#[test]
fn a_cluster_document_neither_replaces_a_locked_policy_nor_switches_one_off_by_breaking() {
    let cluster = Cluster::take();
    let locked =
        document("PolicyBinding", "locked", json!({"policies": ["image-tag"], "mode": "enforce", "locked": true}));
    let live = policy("live", on("Pod"), r#"violation contains "still here""#);
    cluster.apply(&[&policy("image-tag", on("Pod"), "violation contains 1 if false"), &live]).exits(0);
    let folder = Folder::with(&[("p.yaml", &locked.to_string())]);
    let server = Server::start_in(
        folder,
        &format!("--mode enforce -p p.yaml --policy live --kubeconfig {}", cluster.kubeconfig("admin")),
    );
    let broken = policy("live", on("Pod"), "violation contains");
    cluster.apply(&[&broken]).exits(0);
    assert_eq!(ready(&cluster, &broken)["reason"], "Invalid");
    server
        .ask(&create(&pod("default", "a", pod_spec("nginx"))))
        .denies("[image-tag] container")
        .denies("[live] still here");
}
