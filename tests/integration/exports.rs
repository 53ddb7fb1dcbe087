//! What leaves Parapet for other tools, and what it takes in from them.

use std::sync::{Arc, Mutex};

use axum::http::{StatusCode, Uri};

use crate::audit::bound_to;
use crate::support::objects::*;
use crate::support::*;

crate::on_both_databases!(notices_are_filtered_batched_and_retried);

/// Stands in for Slack and for any webhook. It refuses each path's first delivery.
struct Receiver {
    url: String,
    received: Arc<Mutex<Vec<(String, Value)>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Receiver {
    fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let received = Arc::<Mutex<Vec<(String, Value)>>>::default();
        let log = received.clone();
        let take = async move |uri: Uri, axum::Json(body): axum::Json<Value>| {
            let mut log = log.lock().unwrap();
            let is_first = !log.iter().any(|(path, _)| path == uri.path());
            log.push((uri.path().into(), if is_first { Value::Null } else { body }));
            if is_first { StatusCode::BAD_GATEWAY } else { StatusCode::OK }
        };
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
        Self { url, received, _runtime: runtime }
    }

    fn accepted(&self, wanted: &str) -> Vec<Value> {
        self.received
            .lock()
            .unwrap()
            .iter()
            .filter(|(path, body)| path == wanted && !body.is_null())
            .map(|(_, body)| body.clone())
            .collect()
    }
}

fn notices_are_filtered_batched_and_retried(ledger: &str) {
    let receiver = Receiver::start();
    let config = json!({"notify": [
        {"name": "all", "url": format!("{}/secret-path", receiver.url), "interval": "1s"},
        {"name": "team", "url_file": "slack-url", "format": "slack", "interval": "1s", "namespaces": ["team-*"], "types": ["blocked"]},
    ]});
    let soon = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(48)).to_string();
    let waiver = with(
        &with(&exception("shop", "probes", json!({"name": "a"})), "/spec/permanent", Value::Null),
        "/spec/expiresAt",
        soon.into(),
    );
    let folder = Folder::with(&[
        ("config.yaml", &config.to_string()),
        ("slack-url", &format!("{}/slack\n", receiver.url)),
        ("p.yaml", &waiver.to_string()),
    ]);
    let server =
        Server::start_in(folder, &format!("--config config.yaml --mode enforce --policy image-tag -p p.yaml {ledger}"));
    for (namespace, name) in [("shop", "a"), ("shop", "a"), ("team-1", "<!channel>")] {
        server.ask(&create(&pod(namespace, name, pod_spec("nginx")))).denies("[image-tag] container");
    }
    let types = || {
        receiver
            .accepted("/secret-path")
            .iter()
            .flat_map(|batch| items(&batch["notices"]))
            .map(|notice| text(&notice["type"]).to_owned())
            .collect::<Vec<_>>()
    };
    let mut types = eventually("three notices", || Some(types()).filter(|types| types.len() >= 3));
    types.sort();
    assert_eq!(types, ["blocked", "blocked", "exception-expiring"]);
    let slack = eventually("a Slack message", || receiver.accepted("/slack").pop());
    assert_contains(text(&slack["text"]), "Blocked CREATE of Pod team-1/&lt;!channel&gt; by dev@example.com");
    assert!(!text(&slack["text"]).contains("shop") && !server.log().contains("secret-path"));
}

#[test]
fn policy_reports_are_capped_and_written_only_on_change() {
    let cluster = Cluster::take();
    for (flavour, group, version, kind) in [
        ("wgpolicyk8s", "wgpolicyk8s.io", "v1alpha2", "PolicyReport"),
        ("openreports", "openreports.io", "v1alpha1", "Report"),
    ] {
        cluster.define(group, version, kind, &format!("{}s", kind.to_lowercase()), "Namespaced");
        cluster.define(
            group,
            version,
            &format!("Cluster{kind}"),
            &format!("cluster{}s", kind.to_lowercase()),
            "Cluster",
        );
        let (quiet, busy) = (cluster.namespace(), cluster.namespace());
        let wordy = policy(
            "wordy",
            on("Pod"),
            r#"violation contains sprintf("%0300000d", [1]) if startswith(input.main.metadata.name, "long")"#,
        );
        let folder = bound_to(&[&quiet, &busy], "audit", json!(["image-tag", "wordy"]));
        folder.write("wordy.yaml", wordy.to_string());
        cluster.apply(&[&pod(&quiet, "long-1", pod_spec("nginx")), &pod(&quiet, "long-2", pod_spec("a:1"))]).exits(0);
        let mut server = Server::start_in(
            folder,
            &format!("-p p.yaml -p wordy.yaml --policy-reports {flavour} --kubeconfig {}", cluster.kubeconfig("admin")),
        );
        let report = |namespace: &str| {
            Some(
                cluster
                    .get(&format!("/apis/{group}/{version}/namespaces/{namespace}/{}s/parapet", kind.to_lowercase())),
            )
            .filter(|report| report["kind"] == kind)
        };
        let first = eventually("a report", || report(&quiet));
        assert_eq!(first["summary"], json!({"pass": 1, "fail": 3, "warn": 0, "error": 0, "skip": 0}));
        assert_eq!(
            (items(&first["results"]).len(), &first["metadata"]["annotations"]["parapet.dev/results-left-out"]),
            (2, &json!("1"))
        );

        let writes = || cluster.writes_to(&format!("{}s", kind.to_lowercase()));
        let before = writes();
        server.restart();
        server.await_first_audit();
        cluster.apply(&[&pod(&busy, "a", pod_spec("nginx"))]).exits(0);
        eventually("the other report", || report(&busy));
        assert_eq!(writes() - before, 1, "a restart rewrites nothing");
        cluster.kubectl(&format!("-n {busy} delete pod a")).exits(0);
        wait_until("the empty report to go", || report(&busy).is_none());
    }
}

#[test]
fn kubernetes_events_go_out_once_and_other_engines_come_in_once() {
    let cluster = Cluster::take();
    let shop = cluster.namespace();
    let mut server = cluster
        .serve(bound_to(&[&shop], "enforce", json!(["image-tag"])), "-p p.yaml --kubernetes-events --import-events");
    for name in ["first", "first", "first", "last"] {
        assert_contains(
            &cluster.create(&pod(&shop, name, pod_spec(&"é".repeat(600))), "").unwrap_err(),
            "[image-tag] container",
        );
    }
    let ours = || {
        items(&cluster.get(&format!("/api/v1/namespaces/{shop}/events?fieldSelector=reason=GuardrailBlocked"))["items"])
            .to_vec()
    };
    let written = eventually("the last Event", || {
        Some(ours()).filter(|events| events.iter().any(|event| event["involvedObject"]["name"] == "last"))
    });
    assert_eq!(written.len(), 2);

    // Written here in the shapes that the two engines give them; neither is running.
    let event = |name: &str, reason: &str| json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": name, "namespace": shop}, "reason": reason, "involvedObject": {"namespace": shop, "name": "require-labels"}});
    let annotations = json!({"process": "admission", "constraint_name": "must-have-owner", "resource_kind": "Pod", "resource_namespace": shop, "resource_name": "by-gatekeeper", "request_username": "ada"});
    let gatekeeper = with(
        &with(&event("g", "FailedAdmission"), "/metadata/annotations", annotations),
        "/message",
        "denied request, Constraint: must-have-owner, Message: no owner".into(),
    );
    let kyverno = with(
        &event("k", "PolicyViolation"),
        "/related",
        json!({"apiVersion": "v1", "kind": "Pod", "namespace": shop, "name": "by-kyverno"}),
    );
    cluster
        .apply(&[
            &gatekeeper,
            &with(&kyverno, "/action", "Resource Blocked".into()),
            &with(&kyverno, "/metadata/name", "only-a-scan".into()),
        ])
        .exits(0);
    let imported = &server.await_events("--policy must-have-owner", 1)[0];
    assert_eq!(
        [&imported["source"], &imported["user"], &imported["violations"][0]["message"]],
        ["gatekeeper", "ada", "no owner"]
    );
    server.await_events("--policy require-labels", 1);
    server.restart();
    cluster
        .apply(&[&with(
            &with(&gatekeeper, "/metadata/name", "later".into()),
            "/metadata/annotations/resource_name",
            "later".into(),
        )])
        .exits(0);
    assert!(
        server
            .await_events("--search by- --type blocked", 2)
            .iter()
            .chain(&server.await_events("--policy must-have-owner", 2))
            .all(|event| event["count"] == 1)
    );
    assert_eq!(server.api("/findings")["total"], 0);
}
