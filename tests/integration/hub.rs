//! The ledger and its API, with objects from files. What touches SQL runs on both databases.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use reqwest::Method;

use crate::support::objects::*;
use crate::support::postgres::Database;
use crate::support::*;

crate::on_both_databases!(
    findings_are_filtered_paged_and_counted_exactly,
    events_are_reviewed_reopened_snoozed_and_deleted,
    tokens_have_roles_and_namespaces,
    a_restart_keeps_history_and_sweeps_what_vanished,
    kill_9_under_load_loses_no_answered_denial_and_repeats_none,
    a_batch_delivered_twice_counts_once,
    a_retired_cluster_can_be_forgotten,
    retention_bounds_events_and_history,
);

fn serving(objects: &[&Value], arguments: &str) -> Server {
    let server = Server::start_in(
        Folder::with(&[("objects.yaml", &stream(objects))]),
        &format!("--context objects.yaml --mode enforce {arguments}"),
    );
    server.await_first_audit();
    server
}

fn deny(server: &Server, namespace: &str, name: &str) {
    server.ask(&create(&pod(namespace, name, pod_spec("nginx")))).denies("[image-tag] container");
}

fn findings_are_filtered_paged_and_counted_exactly(ledger: &str) {
    let pods: Vec<Value> = (0..600)
        .map(|index| {
            pod(
                ["a", "b", "c"][index % 3],
                &format!("pod-{index}"),
                pod_spec(if index % 2 == 0 { "nginx" } else { "nginx:1" }),
            )
        })
        .collect();
    let (exempt, odd) =
        (namespace("c", json!({"parapet.dev/exempt": "true"})), pod("a", "=100%_'\";--", pod_spec("nginx")));
    let pack = document(
        "Pack",
        "mine",
        json!({"version": "1.0.0", "policies": [{"name": "image-tag", "controls": ["1.1", "1.2"]}, {"name": "pod-security-privileged"}]}),
    );
    let server =
        serving(&pods.iter().chain([&exempt, &odd, &pack]).collect::<Vec<_>>(), &format!("-p objects.yaml {ledger}"));
    let compliance = &server.api("/status")["compliance"];
    assert_eq!(compliance["summary"], json!({"pass": 901, "fail": 201, "exempt": 100, "error": 0}));
    assert_eq!(
        [&compliance["state"], &compliance["subjects"], &compliance["failing_subjects"]],
        [&json!("non-compliant"), &json!(601), &json!(201)]
    );
    for (query, total) in [
        ("", 201),
        ("result=all", 1202),
        ("result=fail,exempt", 301),
        ("namespace=b", 100),
        ("namespace=-", 0),
        ("kind=pod&name=pod-0", 1),
        ("result=all&control=mine/1.2", 601),
        ("result=all&pack=mine&severity=high", 601),
        ("pack=other", 0),
        ("search=%25_", 1),
        ("search=POD-59+image", 3),
    ] {
        assert_eq!(server.api(&format!("/findings?{query}"))["total"], total, "{query}");
    }
    let names = |query: String| {
        items(&server.api(&query)["findings"])
            .iter()
            .map(|finding| text(&finding["subject"]["name"]).to_owned())
            .collect::<Vec<_>>()
    };
    let paged: Vec<String> =
        [0, 100, 200].iter().flat_map(|offset| names(format!("/findings?offset={offset}"))).collect();
    assert_eq!((paged.len(), &paged), (201, &names("/findings?limit=1000".into())));
    assert_eq!(
        server.api("/groups?by=namespace")["groups"][0],
        json!({"key": "a", "pass": 301, "fail": 101, "exempt": 0, "error": 0})
    );
    for (by, groups) in [("pack", 1), ("control", 2), ("policy", 2), ("kind", 1), ("app", 601)] {
        assert_eq!(server.api(&format!("/groups?by={by}"))["total"], groups, "{by}");
    }
    assert_eq!(server.api("/groups?by=kind&search=POD-59+image")["groups"][0]["fail"], 3, "as /findings counts");
    assert_eq!(items(&server.api("/trend")["points"]).last().unwrap()["fail"], 201);
    server.folder.run("findings -o csv").exits(0).says(r#","Pod","'=100%_'"";--","#);
    server.folder.run("findings -n b").exits(0).says("Pod b/pod-4 ").says("which has no tag");
    server.folder.run("findings --policy image-tags").exits(2).says("did you mean `image-tag`?");
    server.folder.run("findings --policy pod-security-privileged --pack mine").exits(0).says("No findings.");
    server.folder.run("status").exits(0).says("non-compliant: 201 of 601 stored objects fail");
}

fn events_are_reviewed_reopened_snoozed_and_deleted(ledger: &str) {
    let server = serving(&[&pod("a", "good", pod_spec("a:1"))], &format!("--policy image-tag {ledger}"));
    ["one", "two"].iter().for_each(|name| deny(&server, "a", name));
    deny(&server, "b", "three");
    let id = server.await_events("", 3)[2]["id"].clone();
    let one = || server.events("--search a/one").remove(0);
    server.folder.run("events ack").exits(2).says("choose events");
    server.folder.run(&format!("events ack {id} --note seen")).exits(0).says("1 event acknowledged");
    assert_eq!([&one()["state"], &one()["review"]["by"], &one()["review"]["note"]], ["acknowledged", "local", "seen"]);
    server.folder.run("events ack --search a/one").exits(0).says("0 events acknowledged");
    deny(&server, "a", "one");
    wait_until("the repeat to reopen it", || one()["state"] == "open" && one()["count"] == 2);

    server.folder.run("events approve -n a --snooze 1d").exits(0).says("2 events approved");
    deny(&server, "a", "one");
    wait_until("the repeat", || one()["count"] == 3);
    assert_eq!(one()["state"], "approved");
    let status = server.api("/status");
    assert_eq!((&status["events"]["open"], &status["compliance"]["state"]), (&json!(1), &json!("compliant")));

    server.folder.run("events delete --state open --policy image-tag").exits(0).says("1 event deleted");
    let deletion = &server.await_list("/changes?search=event", 1)[0];
    assert_eq!([&deletion["by"]["name"], &deletion["before"]["subject"]["name"]], ["local", "three"]);
    server.folder.run("events ack 999").exits(2).says("not events that you can see");

    let foreign = json!({"events": [{"type": "blocked", "source": "kyverno", "subject": {"kind": "Pod", "namespace": "a", "name": "good"}, "violations": [{"policy": "p", "message": "no\u{0}"}]}]});
    assert_eq!(
        server
            .api_request(Method::POST, "/events")
            .bearer_auth(server.local_token())
            .json(&foreign)
            .send()
            .unwrap()
            .status(),
        200
    );
    assert_eq!(server.events("--state open")[0]["source"], "kyverno");
    assert_eq!(server.api("/status")["compliance"]["state"], "compliant");
}

fn tokens_have_roles_and_namespaces(ledger: &str) {
    let mut server = serving(
        &[&pod("a", "x", pod_spec("nginx")), &pod("b", "y", pod_spec("nginx"))],
        &format!("--policy image-tag {ledger}"),
    );
    ["a", "b"].iter().for_each(|namespace| deny(&server, namespace, "z"));
    server.await_events("", 2);
    let token =
        |arguments: &str| server.folder.run(&format!("token create {arguments}")).exits(0).stdout.trim().to_owned();
    let [viewer, team, reporter] = ["viewer", "team --role operator -n a", "reporter --role reporter"].map(token);
    let with = |token: &str, command: &str| {
        server.folder.run(&format!("{command} --hub {} --token {token}", server.urls["hub"]))
    };
    with(&viewer, "findings").exits(0).says("Pod b/y");
    with(&viewer, "events ack --all").exits(2).says("403 Forbidden: this takes the role \"operator\"");
    with(&reporter, "status").exits(2).says("403");
    with(&team, "token create more --role admin").exits(2).says("403");
    with("parapet_guess", "status").exits(2).says("401");
    for command in ["findings", "history", "events list"] {
        assert_eq!(with(&team, &format!("{command} -o json")).exits(0).json()["total"], 1, "{command}");
        assert_eq!(with(&team, &format!("{command} -o json -n b")).exits(0).json()["total"], 0, "{command}");
    }
    with(&team, "status").exits(0).says("1 of 1 stored objects fail");
    with(&team, "preview --policy image-tag").exits(2).says("choose one of this credential's namespaces");
    with(&team, "preview -n a -p objects.yaml").exits(2).says("takes the role admin");
    with(&team, "events delete --all").exits(0).says("1 event deleted");

    let sign_in = |credential: &str| {
        server
            .api_request(Method::POST, "/session")
            .header("X-Parapet-Request", "1")
            .json(&json!({"credential": credential}))
            .send()
            .unwrap()
    };
    let link = with(&team, "dashboard").exits(0).stdout;
    let code = link.trim().split_once("#login=").unwrap().1;
    let cookie = sign_in(code).headers()["set-cookie"].to_str().unwrap().to_owned();
    assert_contains(&cookie, "HttpOnly; SameSite=Strict");
    assert_eq!(sign_in(code).status(), 401, "a login code works once");
    let in_session = |method, path| {
        server
            .api_request(method, path)
            .header("Cookie", cookie.split(';').next().unwrap())
            .json(&json!({"filter": {}}))
            .send()
            .unwrap()
            .status()
    };
    assert_eq!([in_session(Method::GET, "/status"), in_session(Method::POST, "/events/delete")], [200, 403]);
    server.folder.run("token revoke team").exits(0);
    assert_eq!(in_session(Method::GET, "/status"), 401);
    with(&team, "status").exits(2).says("401");

    server.kill();
    for file in std::fs::read_dir(server.folder.join(".parapet")).unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains(&viewer));
    }
}

fn a_restart_keeps_history_and_sweeps_what_vanished(ledger: &str) {
    let [stays, goes, fixed] = ["stays", "goes", "fixed"].map(|name| pod("a", name, pod_spec("nginx")));
    let waiver = exception("a", "probes", json!({"name": "*"}));
    let mut server =
        serving(&[&stays, &goes, &fixed, &waiver], &format!("--policy image-tag -p objects.yaml {ledger}"));
    let since = server.await_list("/findings?name=stays", 1)[0]["since"].clone();
    server.kill();
    server.folder.write("objects.yaml", stream(&[&stays, &pod("a", "fixed", pod_spec("nginx:1"))]));
    server.restart();
    assert_eq!(server.await_list("/findings", 1)[0]["since"], since);
    let history = server.await_list("/history", 5);
    let change = |name: &str| {
        history
            .iter()
            .find(|transition| transition["subject"]["name"] == name)
            .map(|latest| (latest["from"].clone(), latest["to"].clone()))
            .unwrap()
    };
    assert_eq!(
        [change("goes"), change("fixed"), change("stays")],
        [("fail".into(), Value::Null), ("fail".into(), "pass".into()), (Value::Null, "fail".into())]
    );
    let changes = server.await_list("/changes?search=waiver", 2);
    assert_eq!(
        [&changes[0]["action"], &changes[0]["before"]["owner"], &changes[1]["action"]],
        ["deleted", "sre", "created"]
    );
}

fn kill_9_under_load_loses_no_answered_denial_and_repeats_none(ledger: &str) {
    let mut server = serving(&[], &format!("--policy image-tag {ledger}"));
    let (sent, mut answered) = (AtomicUsize::new(0), Vec::new());
    for _ in 0..3 {
        let (url, client, goal, killed) = (
            server.urls["admission"].clone(),
            server.client.clone(),
            sent.load(Ordering::Relaxed) + 150,
            AtomicBool::new(false),
        );
        let send_until_killed = || {
            let names = (0..2000)
                .take_while(|_| !killed.load(Ordering::Relaxed))
                .map(|_| format!("pod-{}", sent.fetch_add(1, Ordering::Relaxed)));
            let is_denied = |name: &String| {
                client
                    .post(&url)
                    .json(&create(&pod("a", name, pod_spec("nginx"))))
                    .send()
                    .and_then(|reply| reply.text())
                    .is_ok_and(|reply| reply.contains("[image-tag]"))
            };
            names.filter(is_denied).collect::<Vec<_>>()
        };
        std::thread::scope(|scope| {
            let senders = [(); 4].map(|()| scope.spawn(send_until_killed));
            wait_until("load", || sent.load(Ordering::Relaxed) > goal);
            server.kill();
            killed.store(true, Ordering::Relaxed);
            answered.extend(senders.into_iter().flat_map(|sender| sender.join().unwrap()));
        });
        server.restart();
    }
    assert!(answered.len() > 400);
    let has_all =
        |events: &Vec<Value>| answered.iter().all(|name| events.iter().any(|event| event["subject"]["name"] == *name));
    let events = eventually("every answered denial", || Some(server.events("")).filter(has_all));
    assert!(events.iter().all(|event| event["count"] == 1));
}

fn a_batch_delivered_twice_counts_once(ledger: &str) {
    let hub = Server::start(&format!("--roles hub {ledger}"));
    let event = json!({"event": {"type": "blocked", "source": "parapet", "subject": {"kind": "Pod", "name": "a"}, "violations": []}});
    for records in [json!([[1, event], [2, event]]), json!([[1, event], [2, event]]), json!([[2, event], [3, event]])] {
        let request = hub.api_request(Method::POST, "/records").bearer_auth(hub.local_token());
        assert_eq!(
            request.json(&json!({"outbox": "one", "lost": 4, "records": records})).send().unwrap().status(),
            200
        );
    }
    assert_eq!(hub.events("")[0]["count"], 3);
    hub.folder.run("status").exits(0).says("unknown: no audit has reported").says("lost: 4 could not be written");
}

fn retention_bounds_events_and_history(ledger: &str) {
    let pods = ["x", "y", "z"].map(|name| pod("a", name, pod_spec("nginx")));
    let mut server =
        serving(&pods.each_ref(), &format!("--policy image-tag --event-limit 2 --history-limit 1 {ledger}"));
    ["oldest", "reviewed", "newest"].iter().for_each(|name| deny(&server, "a", name));
    server.await_events("", 3);
    server.folder.run("events ack --search reviewed").exits(0);
    server.restart();
    assert_eq!(server.await_events("--state open", 2).len(), server.await_events("", 2).len());
    server.await_list("/history", 1);
    server.await_list("/findings", 3);
}

#[test]
fn a_misspelt_limit_makes_no_token() {
    let server = Server::start("");
    let body = json!({"name": "team", "role": "operator", "namespace": ["shop"]});
    let response = server
        .api_request(reqwest::Method::POST, "/tokens")
        .bearer_auth(server.local_token())
        .json(&body)
        .send()
        .unwrap();
    assert_contains(&response.text().unwrap(), "unknown field `namespace`");
    server.await_list("/tokens", 0);
}

fn a_retired_cluster_can_be_forgotten(ledger: &str) {
    let hub = Server::start_in(
        Folder::with(&[("pod.yaml", &pod("shop", "a", pod_spec("nginx")).to_string())]),
        &format!("--context pod.yaml {ledger}"),
    );
    hub.await_first_audit();
    assert_ne!(hub.api("/findings")["findings"], json!([]));
    let forget = |name: &str| {
        hub.api_request(reqwest::Method::DELETE, &format!("/fleet/clusters/{name}"))
            .bearer_auth(hub.local_token())
            .send()
            .unwrap()
            .status()
    };
    assert_eq!(forget("other"), 404);
    assert_eq!(forget("local"), 200);
    hub.await_list("/findings", 0);
    let trend = hub.api("/trend");
    assert!(items(&trend["points"]).iter().all(|point| point["fail"].as_i64() >= Some(0)), "{trend}");
}

#[test]
fn with_the_hub_or_its_database_down_admission_goes_on_and_nothing_is_lost() {
    let (database, [port]) = (Database::create(), free_ports());
    let mut hub =
        Server::start(&format!("--roles hub --hub-listen 127.0.0.1:{port} --hub-tls true {}", database.flag()));
    let token = hub.folder.run("token create agent --role reporter").exits(0).stdout;
    let folder =
        Folder::with(&[("token", &token), ("objects.yaml", &pod("a", "stored", pod_spec("nginx")).to_string())]);
    let flags = format!(
        "--mode enforce --policy image-tag --context objects.yaml --hub https://127.0.0.1:{port} --token-file token --hub-ca {}",
        hub.folder.join("certs/ca.crt").display()
    );
    let mut agent = Server::start_in(folder, &flags);
    hub.await_list("/findings", 1);
    hub.folder.run("preview --policy probes").exits(1).says("Pod stored replacement Pods would be refused");

    hub.kill();
    deny(&agent, "a", "while-the-hub-was-down");
    agent.restart();
    hub.restart();
    hub.await_events("", 1);

    database.set_reachable(false);
    deny(&agent, "a", "while-the-database-was-down");
    hub.folder.run("status").exits(2).says("503");
    database.set_reachable(true);
    assert!(hub.await_events("", 2).iter().all(|event| event["count"] == 1));
    assert_eq!(hub.api("/status")["records_lost"], 0);
}

#[test]
fn every_documented_route_needs_a_credential() {
    let server = Server::start("--roles hub");
    let document = server.api("/openapi.json");
    let mut routes = 0;
    for (path, methods) in document["paths"].as_object().unwrap().iter().filter(|(path, _)| *path != "/session") {
        for method in methods.as_object().unwrap().keys() {
            let request = server
                .api_request(method.to_uppercase().parse().unwrap(), &path.replace("{id}", "1"))
                .header("X-Forwarded-User", "admin");
            assert_eq!(request.send().unwrap().status(), 401, "{method} {path}");
            routes += 1;
        }
    }
    assert!(routes > 20);
    for reference in document.to_string().split("\"$ref\":\"#").skip(1) {
        assert!(document.pointer(reference.split('"').next().unwrap()).is_some(), "{reference}");
    }
    let page = server.client.get(&server.urls["hub"]).send().unwrap();
    assert_contains(page.headers()["content-security-policy"].to_str().unwrap(), "default-src 'none'");
    Folder::new().run("status --hub http://192.0.2.1 --token x").exits(2).says("only over https");
    server.folder.run("serve --roles hub").exits(2).says("another server is using .parapet");
}

#[test]
fn a_proxy_is_believed_only_from_its_own_network() {
    let me = |network: &str, groups: &str| {
        let server =
            Server::start(&format!("--roles hub --trusted-proxy {network} --proxy-role sre=operator,staff=viewer"));
        let reply = server
            .api_request(Method::GET, "/me")
            .header("X-Forwarded-User", "ada")
            .header("X-Forwarded-Groups", groups)
            .send()
            .unwrap();
        (reply.status().as_u16(), reply.json::<Value>().unwrap()["role"].clone())
    };
    assert_eq!(
        [me("127.0.0.1/32", "staff, sre"), me("127.0.0.1/32", "guests"), me("127.0.0.2/32", "sre")],
        [(200, "operator".into()), (403, Value::Null), (401, Value::Null)]
    );
}

#[test]
fn a_kubernetes_token_gets_the_role_that_rbac_gives_it() {
    let cluster = Cluster::take();
    let shop = cluster.namespace();
    let server = Server::start(&format!("--roles hub --kubeconfig {}", cluster.kubeconfig("admin")));
    let account = |name: &str, within: &str, verbs: Value| {
        cluster.kubectl(&format!("-n {shop} create serviceaccount {name}")).exits(0);
        cluster.grant(
            &format!("system:serviceaccount:{shop}:{name}"),
            within,
            json!([{"apiGroups": ["parapet.dev"], "resources": ["hub"], "verbs": verbs}]),
        );
        cluster.kubectl(&format!("-n {shop} create token {name}")).exits(0).stdout
    };
    let (operator, tenant) = (account("sre", "", json!(["operate"])), account("tenant", &shop, json!(["*"])));
    let with = |token: &str, command: &str| server.folder.run(&format!("{command} --token {token}"));
    with(&operator, "events ack --all").exits(0);
    with(&operator, "token list").exits(2).says("403");
    with(&tenant, &format!("findings -n {shop}")).exits(0);
    with(&tenant, "findings").exits(2).says("has no role here");
    with(&tenant, &format!("events ack -n {shop}")).exits(2).says("403");
    with("not.a.token", "status").exits(2).says("401");
}
