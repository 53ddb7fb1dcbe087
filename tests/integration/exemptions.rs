//! Who is excused, and who may say so.

use reqwest::Method;

use crate::admission::enforcing;
use crate::support::objects::*;
use crate::support::*;

#[test]
fn namespace_labels_exempt_and_cap_except_under_a_lock() {
    let locked = document(
        "PolicyBinding",
        "locked",
        json!({"policies": ["pod-security-host-namespaces"], "mode": "enforce", "locked": true}),
    );
    let labelled = |name, key: &str, value: &str| namespace(name, json!({key: value}));
    let server = enforcing(
        &[
            &locked,
            &exception("all", "*", json!({"name": "*"})),
            &labelled("all", "parapet.dev/exempt", "true"),
            &labelled("not", "parapet.dev/exempt", "false"),
            &labelled("one", "exempt.parapet.dev/pod-security-privileged", "true"),
            &labelled("pack", "exempt.parapet.dev/pod-security-restricted", "true"),
            &labelled("warn", "parapet.dev/mode", "warn"),
        ],
        "--pack pod-security-baseline,pod-security-restricted",
    );
    let privileged = with(&good_pod_spec(), "/containers/0/securityContext/privileged", true.into());
    let ask = |namespace, spec: &Value| server.ask(&create(&pod(namespace, "a", spec.clone())));
    ["all", "one", "kube-system"]
        .iter()
        .for_each(|namespace| assert_eq!(ask(namespace, &privileged).allows().warnings(), ""));
    assert_contains(&ask("warn", &privileged).allows().warnings(), "[pod-security-privileged]");
    ask("not", &privileged).denies("[pod-security-privileged] container \"app\"");
    ask("pack", &pod_spec("a")).allows();
    ask("pack", &privileged).denies("[pod-security-privileged] container \"app\"");
    ["all", "warn"].iter().for_each(|namespace| {
        drop(ask(namespace, &with(&good_pod_spec(), "/hostPID", true.into())).denies("[pod-security-host-namespaces] "))
    });
}

#[test]
fn a_tenant_cannot_exempt_itself() {
    let cluster = Cluster::take();
    let shop = cluster.namespace();
    cluster.kubectl(&format!("label namespace {shop} env=prod")).exits(0);
    cluster.grant("tenant", &shop, json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    cluster.grant("tenant", "", json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["create", "get"]}]));
    cluster.grant("platform", "", json!([{"apiGroups": ["", "parapet.dev"], "resources": ["namespaces", "exceptions"], "verbs": ["get", "create", "patch", "exempt"]}]));
    let locked = json!({"policies": ["probes"], "mode": "audit", "locked": true, "match": {"namespaceSelector": {"matchLabels": {"env": "prod"}}}});
    let folder = Folder::with(&[("p.yaml", &document("PolicyBinding", "prod", locked).to_string())]);
    let _server = cluster.serve(folder, "--mode enforce -p p.yaml --policy image-tag");

    let label = |user, change| cluster.kubectl(&format!("--as {user} label --overwrite namespace {shop} {change}"));
    for change in
        ["parapet.dev/exempt=true", "exempt.parapet.dev/image-tag=true", "parapet.dev/mode=audit", "env=dev", "env-"]
    {
        label("tenant", change).exits(1).says("[exemption-guard] changing the label").says("tenant does not have it");
    }
    label("tenant", "team=shop").exits(0);
    for subresource in ["status", "finalize"] {
        let exempted = with(
            &cluster.get(&format!("/api/v1/namespaces/{shop}")),
            "/metadata/labels/parapet.dev~1exempt",
            "true".into(),
        );
        let (code, status) =
            cluster.call("tenant", Method::PUT, &format!("/api/v1/namespaces/{shop}/{subresource}"), &exempted);
        assert_eq!(code, 403);
        assert_contains(text(&status["message"]), "[exemption-guard] changing the label parapet.dev/exempt");
    }
    cluster
        .apply_as("tenant", &[&namespace("born-exempt", json!({"parapet.dev/exempt": "true"}))])
        .exits(1)
        .says("[exemption-guard] changing the label");
    cluster.apply_as("tenant", &[&namespace(&cluster.fresh_name(), json!({"env": "prod"}))]).exits(0);
    let waiver = exception(&shop, "probes", json!({"name": "*"}));
    cluster
        .apply_as("tenant", &[&waiver])
        .exits(1)
        .says("[exemption-guard] writing the Exception takes the verb `exempt`");
    cluster.apply_as("platform", &[&waiver]).exits(0);

    let run = || cluster.kubectl(&format!("--as tenant -n {shop} run a --image nginx --dry-run=server"));
    run().exits(1).says("[image-tag] container");
    label("platform", "parapet.dev/exempt=true").exits(0);
    run().exits(0);
    label("tenant", "parapet.dev/exempt-").exits(0);
}

#[test]
fn an_exception_reaches_only_what_it_names() {
    let spec = json!({"hostPID": true, "containers": [{"name": "app", "image": "shop/app"}, {"name": "logs", "image": "fluent/bit"}]});
    let folder = Folder::with(&[("web.yaml", &deployment("shop", "web", spec).to_string())]);
    let waiver = exception("shop", "*", json!({"kind": "apps/Deployment", "name": "web"}));
    let excused = |waiver: Value, rules: Value| {
        let binding = document(
            "PolicyBinding",
            "b",
            json!({"policies": ["image-tag", "pod-security-host-namespaces"], "mode": "enforce", "exceptions": rules}),
        );
        folder.write("p.yaml", stream(&[&binding, &waiver]));
        let report = folder.run("check web.yaml -p p.yaml -o json --now 2027-01-01T00:00:00Z").json();
        let violations = items(&report["results"]).iter().flat_map(|result| items(&result["violations"]));
        assert_eq!(report["summary"]["pass"], 0);
        violations
            .filter(|violation| violation["excuse"]["by"] == "exception")
            .map(|violation| violation["container"].as_str().unwrap_or("pod").to_owned())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let scoped = |pointer, value: &str| excused(with(&waiver, pointer, value.into()), json!({}));
    assert_eq!(excused(waiver.clone(), json!({})), "app logs pod");
    assert_eq!(scoped("/spec/container", "logs"), "logs");
    assert_eq!(scoped("/spec/image", "fluent/*"), "logs");
    assert_eq!(scoped("/spec/path", "spec.hostPID"), "pod");
    assert_eq!(scoped("/spec/path", "spec.template.spec.containers[*].image"), "app logs");
    assert_eq!(scoped("/spec/workloads/0/kind", "apps/StatefulSet"), "");
    assert_eq!(scoped("/metadata/namespace", "other"), "");
    assert_eq!(
        excused(
            with(&with(&waiver, "/metadata/namespace", Value::Null), "/kind", "ClusterException".into()),
            json!({})
        ),
        "app logs pod"
    );
    assert_eq!(excused(waiver.clone(), json!({"forbidden": true})), "");
    let until = |end: &str| with(&with(&waiver, "/spec/permanent", Value::Null), "/spec/expiresAt", end.into());
    let capped = [waiver.clone(), until("2027-03-01T00:00:00Z"), until("2027-01-20T00:00:00Z")]
        .map(|waiver| excused(waiver, json!({"maxLifetime": "30d"})));
    assert_eq!(capped, ["", "", "app logs pod"]);
}

#[test]
fn one_exception_covers_a_workload_its_pods_and_their_subresources_until_it_expires() {
    let cluster = Cluster::take();
    let shop = cluster.namespace();
    let strict = document(
        "PolicyBinding",
        "strict",
        json!({"policies": ["image-tag", "no-exec"], "mode": "enforce", "strict": true}),
    );
    let server = cluster.serve(Folder::with(&[("p.yaml", &strict.to_string())]), "-p p.yaml");
    let waiver = |ttl| {
        server.folder.run(&format!("exception new waiver -n {shop} --policy image-tag,no-exec --workload deploy/web --owner sre --reason legacy --ttl {ttl}")).exits(0).stdout
    };
    cluster.kubectl_with("apply -f -", &waiver("4h")).exits(0);
    cluster.apply(&[&deployment(&shop, "web", pod_spec("nginx"))]).exits(0);
    let real = eventually("its Pods", || cluster.pods(&shop).pop());
    let debug = |container| {
        cluster.kubectl(&format!(
            "-n {shop} debug {} --image busybox --container {container} --profile general",
            text(&real["metadata"]["name"])
        ))
    };
    debug("first").exits(0);
    let exec = with(
        &with(&recorded("pod-exec"), "/request/namespace", shop.clone().into()),
        "/request/name",
        real["metadata"]["name"].clone(),
    );
    server.ask(&exec).allows();

    let mut forged = pod(&shop, "forged", pod_spec("nginx"));
    ["ownerReferences", "labels"].iter().for_each(|key| forged["metadata"][key] = real["metadata"][key].clone());
    cluster.apply(&[&forged]).exits(1).says("[image-tag] container \"app\"");

    cluster.kubectl_with("apply -f -", &waiver("2s")).exits(0);
    wait_until("the status to say so", || {
        cluster.get(&format!("/apis/parapet.dev/v1alpha1/namespaces/{shop}/exceptions/waiver"))["status"]["conditions"]
            [0]["reason"]
            == "Expired"
    });
    debug("second").exits(1).says("[image-tag] container \"second\"");
    server.ask(&exec).denies("[no-exec] ");
}
