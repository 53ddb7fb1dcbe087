//! Policies that call services and the API server.

#[path = "../../examples/service/owners.rs"]
mod owners;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::routing::{get, post};
use axum::{Json, Router};

use crate::support::objects::*;
use crate::support::signing::Authority;
use crate::support::*;

fn of_team(team: &str) -> Value {
    create(&with(&deployment("shop", "web", pod_spec("a:1")), "/metadata/labels/team", team.into()))
}

fn example(url: &str, allowed: &str, flags: &str) -> Server {
    Server::start(&format!(
        "-p {} --mode enforce --set known-team.url={url} --allow-destination {allowed} {flags}",
        repository("examples/service")
    ))
}

fn calling(calls: Value, expression: &str) -> Value {
    let validations =
        json!([{"expression": expression, "messageExpression": "'answered ' + string(context.calls.size())"}]);
    document(
        "Policy",
        "asks",
        json!({"match": {"kinds": ["apps/Deployment"]}, "calls": calls, "validate": {"cel": {"validations": validations}}}),
    )
}

#[test]
fn a_slow_service_is_asked_once_and_the_retry_finds_the_answer() {
    let gate = Arc::new(tokio::sync::Semaphore::new(0));
    let held = gate.clone();
    let service = Service::start(owners::router(None).layer(from_fn(move |request: Request, next: Next| {
        let held = held.clone();
        async move {
            drop(held.acquire().await);
            next.run(request).await
        }
    })));
    let url = format!("http://{}/owners", service.address);
    let server = example(&url, &url, "");
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                server
                    .ask_with("?timeout=2s", &of_team("shop"))
                    .denies("[known-team] could not be evaluated: call `owner`: there was no answer in time")
            });
        }
    });
    gate.add_permits(1);
    server.ask(&of_team("shop")).allows();
    assert_eq!(service.calls(), 1);
    server.ask(&of_team("nobody")).denies("[known-team] its team is not in the directory");
    let stray = of_team("nobody")["request"]["object"].clone();
    server.ask(&update(&stray, &with(&stray, "/spec/replicas", 5.into()))).allows();
    assert_eq!(service.calls(), 2);

    let forgetful = example(&url, &url, "--lookup-ttl 50ms");
    forgetful.ask(&of_team("shop")).allows();
    std::thread::sleep(Duration::from_millis(100));
    forgetful.ask(&of_team("shop")).allows();
    assert_eq!(service.calls(), 4);
    Folder::new().run(&format!("test {}", repository("examples/service"))).exits(0).says("3 passed");
}

#[test]
fn a_service_that_is_down_or_talks_nonsense_is_an_error() {
    let elsewhere = Service::start(owners::router(None));
    let moved = axum::response::Redirect::temporary(&format!("http://{}/owners/shop", elsewhere.address));
    let router = Router::new()
        .route("/owners/html", get("<h1>hunter2</h1>"))
        .route("/owners/huge", get(async || format!("\"{}\"", "x".repeat(2 << 20))))
        .route("/owners/deep", get(async || "[".repeat(100_000)))
        .route("/owners/other", get("[1]"))
        .route("/owners/moved", get(async || moved));
    let service = Service::start(router);
    let origin = format!("http://{}", service.address);
    let server = example(&format!("{origin}/owners"), &format!("{origin}/owners,http://{}", elsewhere.address), "");
    for (team, why) in [
        ("html", "did not answer in JSON"),
        ("deep", "did not answer in JSON"),
        ("huge", "answered with more than 1 MiB"),
        ("moved", "answered 307 Temporary Redirect, and redirects are not followed"),
        ("missing", "answered 404 Not Found"),
    ] {
        server
            .ask(&of_team(team))
            .denies(&format!("[known-team] could not be evaluated: call `owner`: {origin} {why}"));
    }
    server.ask(&of_team("other")).denies("[known-team] could not be evaluated: expression");
    assert!(elsewhere.calls() == 0 && !server.log().contains("hunter2"));
    drop(service);
    let down = format!("[known-team] could not be evaluated: call `owner`: cannot reach {origin}");
    server.ask(&of_team("shop")).denies(&down);
    assert_contains(
        &example(&origin, &origin, "--failure-policy Ignore").ask(&of_team("shop")).allows().warnings(),
        &down,
    );
}

#[test]
fn only_the_administrator_and_the_policy_choose_where_a_call_goes() {
    let echo = async |request: Request| {
        let (head, body) = request.into_parts();
        let body: Value = serde_json::from_slice(&axum::body::to_bytes(body, 1 << 20).await.unwrap()).unwrap();
        Json(json!({"uri": head.uri.to_string(), "body": body}))
    };
    let service = Service::start(Router::new().fallback(post(echo)));
    let origin = format!("http://{}", service.address);
    let team = "{{ object.metadata.labels.team }}";
    let http = json!({"url": format!("{origin}/v1?fixed=1"), "path": [team], "query": {"team": team}, "body": {"replicas": "{{ object.spec.replicas }}"}});
    let expected = "context.calls.echo == {'uri': '/v1/@a%3Fb%23c%2Fd&e?fixed=1&team=%40a%3Fb%23c%2Fd%26e', 'body': {'replicas': 2}}";
    let serve = |allowed: &str| {
        Server::start_in(
            rules(&[&calling(json!({"echo": {"http": http}}), expected)]),
            &format!("-p rules.yaml --mode enforce {allowed}"),
        )
    };
    let server = serve(&format!("--allow-destination {origin}/v1"));
    server.ask(&of_team("@a?b#c/d&e")).allows();
    server
        .ask(&of_team("../admin"))
        .denies("[asks] could not be evaluated: call `echo`: a segment of `path` is empty, or would climb");
    for allowed in [String::new(), format!("--allow-destination {origin}/v")] {
        assert_contains(
            serve(&allowed).ask(&of_team("a")).denies("[asks] could not be evaluated").message(),
            "is not an allowed destination",
        );
    }
    assert_eq!(service.calls(), 1);
    let steered = calling(json!({"echo": {"http": {"url": format!("http://{team}/")}}}), "true");
    rules(&[&steered]).run("policy lint rules.yaml").exits(1).says("only parameters can choose where a call goes");
}

#[test]
fn a_mutation_can_rest_on_a_call_and_templates_are_judged_with_it() {
    let service = Service::start(owners::router(None));
    let url = format!("http://{}/owners/shop", service.address);
    let label = mutation(
        "contact",
        "Pod",
        json!({"set": {"metadata": {"annotations": {"contact": "{{ context.calls.owner.contact }}"}}}}),
    );
    let needs = document(
        "Policy",
        "reachable",
        json!({"match": {"kinds": ["Pod"]}, "validate": {"pattern": {"metadata": {"annotations": {"contact": "*@*"}}}}}),
    );
    let folder = rules(&[&with(&label, "/spec/calls/owner/http/url", url.as_str().into()), &needs]);
    let server = Server::start_in(folder, &format!("-p rules.yaml --mode enforce --allow-destination {url}"));
    server.ask(&of_team("any")).allows();
    assert_eq!(
        server.mutate(&create(&pod("shop", "web", pod_spec("a:1")))).1["metadata"]["annotations"]["contact"],
        "shop@example.com"
    );
}

#[test]
fn a_call_can_trust_a_private_ca_and_show_a_client_certificate() {
    let (authority, clients) = (Authority::new("services"), Authority::new("clients"));
    let ((certificate, key), (client, client_key)) = (authority.server(), clients.server());
    let mut roots = rustls::RootCertStore::empty();
    roots.add(clients.der()).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier =
        rustls::server::WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap();
    let tls = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier);
    let tls = tls.with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap()).unwrap();
    let service = Service::start_with(Some(tls), async |_| owners::router(None));
    let url = format!("https://{}/owners/shop", service.address);
    let ask = |http: &Value| {
        let folder = rules(&[&calling(json!({"owner": {"http": http}}), "context.calls.owner.known")]);
        folder.write("keys/client.key", client_key.serialize_pem());
        Server::start_in(folder, &format!("-p rules.yaml --mode enforce --allow-destination {url}"))
            .ask(&of_team("shop"))
    };
    let full = json!({"url": url, "ca": authority.pem(), "clientCertificate": client.pem(), "clientKey": {"file": "client.key"}});
    ask(&full).allows();
    for lacking in [with(&full, "/ca", clients.pem().into()), json!({"url": url, "ca": authority.pem()})] {
        ask(&lacking).denies("[asks] could not be evaluated: call `owner`: cannot reach");
    }
}

#[test]
fn the_api_server_vouches_for_tokens_reviews_access_and_supplies_named_context() {
    let cluster = Cluster::take();
    let (ns, trusted) = (cluster.namespace(), cluster.fresh_name());
    let account = format!("system:serviceaccount:{ns}:default");
    let rule = |group: &str, resource: &str, verbs: Value| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs});
    let reads = json!(["get", "list", "watch"]);
    cluster.grant(
        &account,
        "",
        json!([
            rule("parapet.dev", "*", reads.clone()),
            rule("", "namespaces", reads.clone()),
            rule("authorization.k8s.io", "subjectaccessreviews", json!(["create"]))
        ]),
    );
    let named = with(&rule("", "configmaps", reads), "/resourceNames", json!(["limits"]));
    cluster.grant(
        &account,
        &ns,
        json!([
            named,
            rule("", "serviceaccounts/token", json!(["create"])),
            rule("", "serviceaccounts", json!(["get", "list"]))
        ]),
    );
    cluster.grant(&trusted, &ns, json!([rule("apps", "deployments", json!(["approve"]))]));
    let limits = cluster.create(&config_map(&ns, "limits", json!({"open": "yes"})), "").unwrap();
    let admin = kube::config::Kubeconfig::read_from(cluster.kubeconfig("admin")).unwrap();
    let service = Service::start_with(None, async |address| {
        let cluster =
            kube::Config::from_custom_kubeconfig(admin, &Default::default()).await.unwrap().try_into().unwrap();
        owners::router(Some(owners::Caller {
            cluster,
            audience: format!("http://{address}"),
            account: account.clone(),
        }))
    });
    let url = format!("http://{}/owners/shop", service.address);
    let calls = json!({
        "owner": {"http": {"url": url, "serviceAccountToken": true}},
        "may": {"accessReview": {"verb": "approve", "group": "apps", "resource": "deployments", "namespace": "{{ object.metadata.namespace }}"}},
        "account": {"kubernetes": {"resource": "serviceaccounts", "name": "{{ object.metadata.name }}"}},
        "accounts": {"kubernetes": {"resource": "serviceaccounts"}},
    });
    let rego = r#"calls := input.context.calls
        violation contains "unknown team" if not calls.owner.known
        violation contains "not an approver" if not calls.may.allowed
        violation contains sprintf("no account among %d", [count(calls.accounts)]) if calls.account == null
        violation contains "closed" if input.context.resources.configmaps[0].data.open != "yes""#;
    let asks = policy(
        "asks",
        json!({"match": {"kinds": ["apps/Deployment"]}, "calls": calls, "context": [{"resource": "configmaps", "name": format!("{ns}/limits")}]}),
        rego,
    );
    let flags = format!(
        "--kubeconfig {} --roles admission,hub -p rules.yaml --mode enforce --allow-destination {url}",
        cluster.kubeconfig(&account)
    );
    let server = Server::start_in(rules(&[&asks]), &flags);
    let by = |user: &str, name: &str| {
        server.ask(&with(&create(&deployment(&ns, name, pod_spec("a:1"))), "/request/userInfo/username", user.into()))
    };
    by(&trusted, "default").allows();
    by("stranger", "default").denies("[asks] not an approver");
    by(&trusted, "other").denies("[asks] no account among 1");
    cluster.patch(&path(&limits), json!({"data": {"open": "no"}}));
    wait_until("the ConfigMap's change", || by(&trusted, "default").message().contains("[asks] closed"));
    server
        .folder
        .write("rules.yaml", with(&asks, "/spec/calls/owner/http/serviceAccountToken", false.into()).to_string());
    wait_until("the service to refuse", || by(&trusted, "default").message().contains("answered 401 Unauthorized"));
}
