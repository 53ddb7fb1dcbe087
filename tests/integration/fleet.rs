//! Clusters under a hub's guardrails.

use reqwest::Method;

use crate::support::fleet::Hub;
use crate::support::objects::*;
use crate::support::postgres::Database;
use crate::support::*;

crate::on_both_databases!(
    a_credential_reaches_only_its_own_cluster_or_subtree,
    revisions_are_checked_attributed_and_rolled_back,
    pages_and_totals_agree_with_the_subjects,
);

/// Refuses ConfigMaps with this key.
fn forbidding(key: &str) -> Value {
    policy(&format!("no-{key}"), on("ConfigMap"), &format!("violation contains \"has {key}\" if input.main.data.{key}"))
}

fn enforcing(name: &str, policy: &str, locked: bool) -> Value {
    document("PolicyBinding", name, json!({"policies": [policy], "mode": "enforce", "locked": locked}))
}

fn holding(namespace: &str, name: &str, key: &str) -> Value {
    config_map(namespace, name, json!({key: "1"}))
}

fn refusal(cluster: &Cluster, object: &Value) -> String {
    cluster.create(object, "?dryRun=All").err().unwrap_or_default()
}

#[test]
fn two_clusters_get_their_own_guardrails_and_keep_them_through_an_outage() {
    let ((payments, search), database) = (Cluster::take_two(), Database::create());
    let mut hub = Hub::start(&database.flag());
    let library = "package lib.keys\nbanned := \"gold\"";
    let by_library = policy(
        "no-gold",
        on("ConfigMap"),
        "import data.lib.keys\nviolation contains \"has gold\" if input.main.data[keys.banned]",
    );
    let waiver = |name: &str| {
        document(
            "ClusterException",
            name,
            json!({"policies": ["no-gold"], "workloads": [{"name": name}], "owner": "sre", "reason": "needed", "permanent": true}),
        )
    };
    hub.write_scope("git/org", "path: acme", &[&by_library, &enforcing("org", "no-gold", true), &waiver("by-the-org")])
        .write("git/org/keys.rego", library);
    let lax = policy("no-gold", on("ConfigMap"), "violation contains \"never\" if input.main.never");
    hub.write_scope(
        "git/org/payments",
        "path: acme/payments",
        &[&forbidding("cards"), &enforcing("unit", "no-cards", false), &lax, &waiver("by-the-unit")],
    )
    .write("git/org/payments/keys.rego", library.replace("gold", "tin"));
    hub.write_scope(
        "git/labelled",
        "{path: acme, name: prod, clusters: {matchLabels: {env: prod}}}",
        &[&forbidding("debug"), &enforcing("prod", "no-debug", false)],
    );
    hub.run("fleet apply git").exits(0).says("Revision 1");

    let (tenant, other) = (payments.namespace(), search.namespace());
    payments.create(&config_map(&tenant, "guardrails", json!({})), "").unwrap();
    let local = Folder::with(&[("local/keys.rego", &library.replace("gold", "lead"))]);
    let flags = format!(
        "{} -p local --own-namespace {tenant} --exclude-namespace kube-system --fleet-config-map guardrails",
        hub.enrol("pay-1", "acme/payments/eu")
    );
    let mut agent = payments.serve(local, &flags);
    let _second = search.serve(Folder::new(), &hub.enrol("search-1", "acme/search --label env=prod"));
    for (key, in_payments, in_search) in [("gold", true, true), ("cards", true, false), ("debug", false, true)] {
        let says = |cluster, namespace| {
            refusal(cluster, &holding(namespace, "a", key)).contains(&format!("[no-{key}] has {key}"))
        };
        assert_eq!((says(&payments, &tenant), says(&search, &other)), (in_payments, in_search), "{key}");
    }
    wait_until("both to be compliant", || hub.0.api("/fleet")["units"][0]["compliant"] == 2);
    assert_eq!(hub.cluster("pay-1")["revision"], 1);

    let local_waiver = exception(&tenant, "no-*", json!({"name": "*"}));
    payments
        .apply(&[
            &lax,
            &document("PolicyBinding", "org", json!({"policies": ["no-gold"], "mode": "audit"})),
            &local_waiver,
            &waiver("a"),
        ])
        .exits(0);
    wait_until("the Exception to lift the binding that is not locked", || {
        refusal(&payments, &holding(&tenant, "a", "cards")).is_empty()
    });
    let labels =
        json!({"parapet.dev/exempt": "true", "parapet.dev/mode": "audit", "exempt.parapet.dev/no-gold": "true"});
    payments.patch(&format!("/api/v1/namespaces/{tenant}"), json!({"metadata": {"labels": labels}}));
    wait_until("the local binding", || hub.0.api("/policies?cluster=pay-1").to_string().contains(r#""binding":"org""#));
    for name in ["a", "by-the-unit"] {
        assert_contains(&refusal(&payments, &holding(&tenant, name, "gold")), "[no-gold] has gold");
    }
    assert_eq!(refusal(&payments, &holding(&tenant, "by-the-org", "gold")), "");

    let stored = search.create(&holding(&other, "stored", "cards"), "").unwrap();
    let ready = hub.run("preview --policy no-cards --path acme/payments -o json").exits(0).json();
    assert_eq!((&ready["ready"], items(&ready["clusters"]).len()), (&json!(1), 1));
    hub.0.folder.write("try.yaml", forbidding("cards").to_string());
    let all = hub.run("preview -p try.yaml --all-clusters -o json").exits(1).json();
    assert_eq!([&all["clusters"][0]["state"], &all["clusters"][1]["state"]], ["ready", "not-ready"]);

    hub.0.kill();
    for _ in 0..3 {
        assert_contains(&payments.create(&holding(&tenant, "during", "gold"), "").unwrap_err(), "[no-gold] has gold");
    }
    search.call("admin", Method::DELETE, &path(&stored), &json!({}));
    std::fs::remove_file(agent.folder.join(".parapet/guardrails.json")).unwrap();
    agent.restart();
    assert_contains(&payments.create(&holding(&tenant, "during", "gold"), "").unwrap_err(), "[no-gold] has gold");
    hub.0.restart();
    wait_until("every denial", || {
        hub.0.events("--type blocked --path acme/payments").first().is_some_and(|event| event["count"] == 4)
    });
    assert_eq!(hub.0.events("--type blocked --path acme/search"), [] as [Value; 0]);
    assert_eq!(hub.0.api("/status")["records_lost"], 0);

    hub.run("fleet apply --prune acme git/labelled").exits(0).says("deleted acme/payments");
    wait_until("the removal to arrive", || refusal(&search, &holding(&other, "a", "gold")).is_empty());
    hub.run("fleet rollback 1").exits(0).says("Revision 3");
    wait_until("the rollback to arrive", || {
        refusal(&search, &holding(&other, "a", "gold")).contains("[no-gold] has gold")
    });
    wait_until("both to report it", || ["pay-1", "search-1"].iter().all(|name| hub.cluster(name)["revision"] == 3));
    payments.patch(&format!("/api/v1/namespaces/{tenant}"), json!({"metadata": {"labels": null}}));
}

#[test]
fn a_cluster_that_does_not_enforce_is_never_compliant_and_raises_an_event() {
    let (cluster, hub) = (Cluster::take(), Hub::start(""));
    hub.write_scope("org", "path: acme", &[&forbidding("gold"), &enforcing("org", "no-gold", true)])
        .run("fleet apply org")
        .exits(0);
    let flags = hub.enrol("edge", "acme/edge");
    let is_told = |why: &str| {
        hub.await_doubt("edge", why);
        wait_until(why, || json!(hub.0.events("--type alert")).to_string().contains(why));
    };
    is_told("the audit has never reported");
    cluster.create(&holding(&cluster.namespace(), "fine", "tin"), "").unwrap();
    let unregistered = format!("{flags} --kubeconfig {}", cluster.kubeconfig("admin"));
    let agent = Server::start(&format!("{unregistered} --audit-only --exclude-namespace kube-system,prod"));
    is_told("it is capped to audit-only");
    is_told("its webhooks are not registered");
    is_told("it does not enforce a locked binding in: prod");
    let in_doubt = jiff::Timestamp::now();
    drop(agent);

    let mut agent = cluster.serve(Folder::new(), &flags);
    wait_until("it to be compliant", || hub.cluster("edge")["state"] == "compliant");
    hub.run(&format!("evidence --at {in_doubt}")).exits(0).says("it is capped to audit-only");
    agent.kill();
    hub.await_doubt("edge", "no admission replica is checking in");
    cluster.unregister();
}

#[test]
fn guardrails_that_are_not_signed_by_the_key_are_refused() {
    let database = Database::create();
    let hub = Hub::start(&database.flag());
    hub.write_scope("org", "path: acme", &[&forbidding("gold"), &enforcing("org", "no-gold", true)])
        .run("fleet apply org")
        .exits(0);
    let (flags, review) = (hub.enrol("edge", "acme/edge"), create(&holding("shop", "a", "gold")));
    let mut agent = Server::start(&flags);
    agent.ask(&review).denies("[no-gold] has gold");
    agent.kill();
    let kept = std::fs::read_to_string(agent.folder.join(".parapet/guardrails.json")).unwrap();

    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap().serialize_pem();
    let rekeyed = Server::start_in(
        Folder::with(&[("key", &key)]),
        &format!("--roles hub --fleet-signing-key key {}", database.flag()),
    );
    hub.run("fleet apply --prune acme").exits(0);
    let misled = Server::start_in(
        Folder::with(&[(".parapet/guardrails.json", &kept)]),
        &flags.replace(&hub.0.urls["hub"], &rekeyed.urls["hub"]),
    );
    hub.await_doubt("edge", "it refused the hub's guardrails: the guardrails are not signed by --fleet-key");
    hub.await_doubt("edge", "it runs revision 1 of the guardrails, not 2");
    misled.ask(&review).denies("[no-gold] has gold");
    wait_until("an event", || json!(hub.0.events("--type alert")).to_string().contains("it runs revision 1"));

    let edited =
        Server::start_in(Folder::with(&[(".parapet/guardrails.json", &kept.replace("enforce", "audit"))]), &flags);
    assert_contains(
        &edited.log(),
        "a kept copy of the guardrails is not used: the guardrails are not signed by --fleet-key",
    );
}

fn a_credential_reaches_only_its_own_cluster_or_subtree(ledger: &str) {
    let hub = Hub::start(ledger);
    hub.write_scope("org", "path: acme", &[&forbidding("gold"), &enforcing("org", "no-gold", false)])
        .run("fleet apply org")
        .exits(0);
    let stored = || Folder::with(&[("objects.yaml", &holding("shop", "same", "gold").to_string())]);
    let enrolled = [("pay", "acme/pay"), ("payroll", "acme/payroll")].map(|(name, place)| hub.enrol(name, place));
    let agents =
        enrolled.each_ref().map(|flags| Server::start_in(stored(), &format!("{flags} --context objects.yaml")));
    for agent in &agents {
        agent.ask(&create(&holding("shop", "new", "gold"))).denies("[no-gold] has gold");
    }
    hub.0.await_list("/findings", 2);
    hub.0.await_events("--type blocked", 2);
    let own = enrolled[0].split_whitespace().nth(3).unwrap();
    let limited = hub.token("ann --role admin --path acme/pay");
    for (command, key) in [
        ("findings", "findings"),
        ("history", "transitions"),
        ("events list --type blocked", "events"),
        ("fleet status", "clusters"),
        ("status", "clusters"),
    ] {
        let seen = hub.run(&format!("{command} -o json {limited}")).exits(0).json();
        assert_eq!(items(&seen[key]).len(), 1, "{command}");
        assert_lacks(&seen.to_string(), "payroll");
    }
    for command in ["changes -o json", "evidence -o csv", "findings --path acme/payroll -o json"] {
        assert_lacks(&hub.run(&format!("{command} {limited}")).exits(0).stdout, "payroll");
    }
    for command in ["token create wider --role admin", "fleet enrol pay --path other", "fleet forget payroll"] {
        hub.run(&format!("{command} {limited}")).exits(2).says("not limited to a subtree");
    }
    hub.run(&format!("preview --cluster payroll {limited}")).exits(2).says("choose a cluster: pay");
    hub.run(&format!("fleet apply org {limited}")).exits(2).says("acme is outside this credential's subtree");
    hub.run(&format!("fleet rollback 0 {limited}")).exits(0).says("Nothing differs");

    let sweep = json!({"audit": {"cluster": "payroll", "at": "2020-01-01T00:00:00Z", "report": {"sweep": {"run": "", "types": [], "others": true}}}});
    let report = |secret: &str| {
        hub.0
            .api_request(Method::POST, "/records")
            .bearer_auth(secret)
            .json(&json!({"outbox": "x", "lost": 0, "records": [[1, sweep]]}))
            .send()
            .unwrap()
            .status()
            .as_u16()
    };
    assert_eq!(report(hub.token("stranger --role reporter").trim_start_matches("--token ")), 403);
    assert_eq!(report(limited.trim_start_matches("--token ")), 403);
    assert_eq!(report(own), 200);
    assert_lacks(&hub.0.api("/history").to_string(), "2020-01-01");
    assert_eq!(hub.0.await_list("/findings", 1)[0]["subject"]["cluster_name"], "payroll");
    hub.run("fleet revoke pay").exits(0);
    assert_eq!(report(own), 401);
    hub.run("fleet forget payroll").exits(0);
    hub.run("fleet enrol payroll --path other").exits(2).says("was retired from acme/payroll");
    assert_eq!(hub.0.api("/status")["compliance"]["summary"]["fail"], 0);
}

fn revisions_are_checked_attributed_and_rolled_back(ledger: &str) {
    let hub = Hub::start(ledger);
    let folder = hub.write_scope("org", "path: acme", &[&forbidding("gold")]);
    hub.run("fleet apply org --note first").exits(0).says("`no-gold` applies only where a PolicyBinding names it");
    hub.run("fleet apply org").exits(0).says("Nothing differs from revision 1");
    hub.write_scope("unit", "path: acme/pay", &[&enforcing("unit", "no-gould", false)]);
    hub.run("fleet apply unit").exits(2).says("acme/pay/rules.yaml:").says("did you mean `no-gold`?");
    hub.write_scope("unit", "path: acme/pay", &[&enforcing("unit", "no-gold", false)]);
    hub.run("fleet apply unit --dry-run").exits(0).says("created acme/pay").says("revision 1 stays");
    hub.run(&format!("fleet apply unit {}", hub.token("ann --role admin --path acme/pay"))).exits(0);
    hub.run("fleet apply --prune acme unit").exits(2).says("there is no policy `no-gold`");
    hub.run(&format!("fleet apply unit {}", hub.token("bob --role operator")))
        .exits(2)
        .says("takes the role \"admin\"");
    hub.run("fleet rollback 9").exits(2).says("there is no revision 9");
    hub.run("fleet rollback 1").exits(0).says("deleted acme/pay");
    let revisions = hub.run("fleet revisions -o json").exits(0).json();
    let told: Vec<_> =
        items(&revisions["revisions"]).iter().map(|one| (text(&one["by"]), text(&one["note"]))).collect();
    assert_eq!(told, [("local", "back to revision 1."), ("ann", ""), ("local", "first")]);
    hub.run("fleet show 2").exits(0).says("# acme/pay/rules.yaml");
    folder.write("unit/scope.yaml", "path: acme\nclustrs: {}");
    hub.run("fleet apply unit").exits(2).says("unit/scope.yaml:2").says("clustrs");
    folder.write("loose/rules.yaml", "");
    hub.run("fleet apply org loose").exits(2).says("loose/rules.yaml: there is no scope.yaml in its folder or above");
}

/// `inherited=false` excludes nothing here, but cannot be answered from the totals.
fn pages_and_totals_agree_with_the_subjects(ledger: &str) {
    let hub = Hub::start(ledger);
    let reporter = hub.token("audits --role reporter");
    let objects = |count| {
        stream(
            &Vec::from_iter((0..count).map(|index| deployment("shop", &format!("app-{index}"), pod_spec("a:1"))))
                .iter()
                .collect::<Vec<_>>(),
        )
    };
    let agents = [("a", 3), ("b", 1), ("c", 2)].map(|(name, count)| {
        let flags = format!(
            "--roles audit --context objects.yaml --cluster-name {name} --hub {} {reporter}",
            hub.0.urls["hub"]
        );
        Server::start_in(Folder::with(&[("objects.yaml", &objects(count))]), &flags)
    });
    let subjects = || hub.0.api("/status")["compliance"]["failing_subjects"].clone();
    wait_until("six subjects", || subjects() == 6);
    agents[0].folder.write("objects.yaml", objects(2));
    wait_until("one to go", || subjects() == 5);
    assert_eq!(
        hub.0.api("/status")["compliance"]["summary"],
        hub.0.api("/status?namespace=shop")["compliance"]["summary"]
    );
    let pages = (0..45).step_by(4).map(|offset| format!("/findings?limit=5&offset={offset}"));
    let others = [
        "/findings?result=all&pack=security&offset=7&limit=9",
        "/groups?by=pack",
        "/groups?by=policy&cluster=b",
        "/groups?by=cluster&pack=security",
    ];
    for query in pages.chain(others.map(String::from)) {
        assert_eq!(hub.0.api(&query), hub.0.api(&format!("{query}&inherited=false")), "{query}");
    }
    assert!(hub.0.api("/findings")["total"].as_u64().unwrap() > 20);
}
