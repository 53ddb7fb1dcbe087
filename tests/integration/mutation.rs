//! The mutating webhook, and `check --mutate`.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::objects::*;
use crate::support::*;

fn mutating(documents: &[&Value]) -> Server {
    Server::start_in(rules(documents), "-p rules.yaml --mode enforce")
}

fn add_env() -> Value {
    mutation(
        "env",
        "Pod",
        json!({"set": {"spec": {"everyContainer": {"env": [{"name": "WHO", "value": "{{ item.name }}"}]}}}}),
    )
}

#[test]
fn an_annotation_is_added_with_or_without_siblings_and_only_once() {
    let overlay = json!({"set": {"metadata": {"annotations": {"example.com/owner": "sre"}}}});
    let rego = json!({"rego": "package owner\npatch contains {\"op\": \"add\", \"path\": \"/metadata/annotations/example.com~1owner\", \"value\": \"sre\"}"});
    for rule in [overlay, rego] {
        let server = mutating(&[&mutation("owner", "Pod", rule)]);
        let bare = pod("shop", "web", pod_spec("nginx:1"));
        let (answer, mutated) = server.mutate(&create(&bare));
        assert_eq!(
            answer.patch(),
            json!([{"op": "add", "path": "/metadata/annotations", "value": {"example.com/owner": "sre"}}])
        );
        let (answer, _) = server.mutate(&create(&with(&bare, "/metadata/annotations/other", "kept".into())));
        assert_eq!(
            answer.patch(),
            json!([{"op": "add", "path": "/metadata/annotations/example.com~1owner", "value": "sre"}])
        );
        let (again, _) = server.mutate(&create(&mutated));
        assert!(again.0.get("patch").is_none() && again.0.get("patchType").is_none(), "{again:?}");
    }
}

#[test]
fn order_and_unknown_fields_survive_a_change_to_some_items() {
    let rule = json!({"set": {"spec": {"each(initContainers)": {"(image)": "old/*", "image": "new/{{ item.image.substring(4) }}"}}}});
    let server = mutating(&[&mutation("move", "Pod", rule)]);
    let inits = |first, last| json!([{"name": "z", "image": first, "future": {"x": [1]}}, {"name": "m", "image": "other"}, {"name": "a", "image": last}]);
    let given = with(&pod("shop", "web", pod_spec("old/app")), "/spec/initContainers", inits("old/z", "old/a"));
    let (answer, mutated) = server.mutate(&create(&given));
    assert_eq!(mutated, with(&given, "/spec/initContainers", inits("new/z", "new/a")));
    assert_eq!(items(&answer.patch()).len(), 2);
}

#[test]
fn overlays_default_merge_by_key_remove_and_take_values_from_around() {
    let rule = json!({
        "when": "!has(object.spec.hostNetwork)",
        "default": {"metadata": {"labels": {"team": "{{ namespaceObject.metadata.labels.?team }}", "tier": "{{ params.tier }}", "none": "{{ object.?nothing }}"}}},
        "set": {"spec": {"containers": [{"name": "app", "ports": [{"containerPort": 80, "name": "http"}]}, {"name": "side", "image": "side:1"}]}},
        "remove": ["spec.containers[*].securityContext.privileged", "spec.volumes[host]"],
    });
    let folder = rules(&[&with(&mutation("all", "Pod", rule), "/spec/parameters/tier", json!({"default": "gold"}))]);
    folder.write("context.yaml", namespace("shop", json!({"team": "sales"})).to_string());
    let server = Server::start_in(folder, "-p rules.yaml --mode enforce --context context.yaml");
    let app = json!({"name": "app", "image": "a:1", "ports": [{"containerPort": 81}, {"containerPort": 80}], "securityContext": {"privileged": true}});
    let given = pod("shop", "web", json!({"containers": [app], "volumes": [{"name": "host"}, {"name": "tmp"}]}));
    let given = with(&given, "/metadata/labels/tier", "bronze".into());
    let (_, mutated) = server.mutate(&create(&given));
    assert_eq!(mutated["metadata"]["labels"], json!({"team": "sales", "tier": "bronze"}));
    let app = json!({"name": "app", "image": "a:1", "ports": [{"containerPort": 81}, {"containerPort": 80, "name": "http"}], "securityContext": {}});
    assert_eq!(
        mutated["spec"],
        json!({"containers": [app, {"name": "side", "image": "side:1"}], "volumes": [{"name": "tmp"}]})
    );
    assert_eq!(server.mutate(&create(&with(&given, "/spec/hostNetwork", true.into()))).0.patch(), json!([]));
}

#[test]
fn alternatives_do_not_pile_up_and_an_excused_edit_shifts_no_other() {
    let from_field = json!({"fieldRef": {"fieldPath": "metadata.name"}});
    let env = |name: &str| json!({"spec": {"everyContainer": {"tty": true, "env": [{"name": name, "valueFrom": from_field}]}}});
    let rule = json!({"default": env("A"), "set": env("B"), "remove": ["spec.containers[app]"]});
    let spared = with(&exception("shop", "mixed", json!({"name": "web"})), "/spec/container", "app".into());
    let side = json!({"name": "side", "env": [{"name": "A", "value": "a"}, {"name": "B", "value": "b"}]});
    let given = pod("shop", "web", json!({"containers": [{"name": "app"}, side]}));
    let (_, mutated) = mutating(&[&mutation("mixed", "Pod", rule), &spared]).mutate(&create(&given));
    let side = json!({"name": "side", "tty": true, "env": [{"name": "A", "value": "a"}, {"name": "B", "valueFrom": from_field}]});
    assert_eq!(mutated["spec"]["containers"], json!([{"name": "app"}, side]));
}

#[test]
fn ports_differ_by_protocol_and_what_is_being_deleted_is_left_alone() {
    let (udp, tcp) = (json!({"name": "dns", "port": 53, "protocol": "UDP"}), json!({"name": "dns-tcp", "port": 53}));
    let rule =
        json!({"default": {"metadata": {"finalizers": ["a.example/backup"]}}, "set": {"spec": {"ports": [tcp]}}});
    let server = mutating(&[&mutation("dns", "Service", rule)]);
    let given = object("v1", "Service", "shop", "dns", json!({"ports": [udp]}));
    let (_, mutated) = server.mutate(&create(&given));
    assert_eq!(mutated["spec"]["ports"], json!([udp, tcp]));
    let ending = with(&mutated, "/metadata/deletionTimestamp", "2027-01-01T00:00:00Z".into());
    assert_eq!(
        server.mutate(&update(&ending, &with(&ending, "/metadata/finalizers", Value::Null))).0.patch(),
        json!([])
    );
}

#[test]
fn policies_run_in_name_order_until_the_object_rests_and_lint_names_rivals() {
    let label = |name, value: &str| mutation(name, "Pod", json!({"set": {"metadata": {"labels": {"winner": value}}}}));
    let sidecar =
        mutation("sidecar", "Pod", json!({"set": {"spec": {"containers": [{"name": "side", "image": "side:1"}]}}}));
    let server = mutating(&[&label("b", "second"), &label("a", "first"), &sidecar, &add_env()]);
    let (_, mutated) = server.mutate(&create(&pod("shop", "web", pod_spec("a:1"))));
    assert_eq!(mutated["metadata"]["labels"]["winner"], "second");
    assert_eq!(mutated["spec"]["containers"][1]["env"], json!([{"name": "WHO", "value": "side"}]));
    assert_eq!(server.mutate(&create(&mutated)).0.patch(), json!([]));
    server.folder.run("policy lint rules.yaml").exits(0).says("`a` and `b` both write metadata.labels.winner");
}

#[test]
fn a_patch_that_cannot_be_trusted_is_never_sent() {
    let rego = |operation: Value| json!({"rego": format!("package bad\npatch contains {operation}")});
    for (rule, why) in [
        (
            rego(json!({"op": "add", "path": "/spec/containers/0/args/-", "value": "x"})),
            "it changes the object again each time",
        ),
        (
            rego(json!({"op": "replace", "path": "/spec/nothing/here", "value": 1})),
            "the patch does not apply at /spec/nothing/here",
        ),
        (rego(json!({"op": "paint", "path": "/spec"})), "not a JSON Patch operation"),
        (json!({"set": {"metadata": {"labels": {"count": 3}}}}), "it gives metadata.labels.count the wrong type"),
        (json!({"set": {"metadata": {"namespace": "kube-system"}}}), "a mutation cannot change `metadata.namespace`"),
    ] {
        let (documents, review) =
            ([&mutation("bad", "Pod", rule), &add_env()], create(&pod("shop", "web", pod_spec("a:1"))));
        let (answer, _) = mutating(&documents).mutate(&review);
        assert_eq!(answer.denies(&format!("[bad] could not be evaluated: {why}")).patch(), json!([]));
        let lenient = Server::start_in(rules(&documents), "-p rules.yaml --mode enforce --failure-policy Ignore");
        let (answer, _) = lenient.mutate(&review);
        assert_contains(&answer.warnings(), why);
        assert_eq!(
            answer.allows().patch(),
            json!([{"op": "add", "path": "/spec/containers/0/env", "value": [{"name": "WHO", "value": "app"}]}])
        );
    }
}

#[test]
fn modes_exemptions_and_exceptions_hold_a_mutation_back() {
    let spared = with(&exception("spared", "env", json!({"name": "web-*"})), "/spec/container", "app".into());
    let folder = rules(&[&add_env(), &spared]);
    let labelled = [
        ("audit", "parapet.dev/mode", "audit"),
        ("warn", "parapet.dev/mode", "warn"),
        ("exempt", "exempt.parapet.dev/env", "true"),
    ];
    folder.write(
        "context.yaml",
        stream(&labelled.map(|(name, key, value)| namespace(name, json!({key: value}))).each_ref()),
    );
    let server = Server::start_in(folder, "-p rules.yaml --mode enforce --context context.yaml");
    let review = |namespace: &str| {
        let two = json!({"containers": [{"name": "app", "image": "a:1"}, {"name": "side", "image": "s:1"}]});
        create(&with(
            &with(&pod(namespace, "", two), "/metadata/name", Value::Null),
            "/metadata/generateName",
            "web-".into(),
        ))
    };
    for namespace in ["audit", "warn", "exempt", "kube-system"] {
        let (answer, _) = server.mutate(&review(namespace));
        assert_eq!(answer.patch(), json!([]), "{namespace}");
        assert_eq!(answer.warnings().contains("[env] once enforced, it adds"), namespace == "warn");
    }
    assert_eq!(server.mutate(&review("spared")).0.patch()[0]["path"], "/spec/containers/1/env");
    let dry = server.mutate(&with(&review("dry"), "/request/dryRun", true.into())).0.patch();
    assert_eq!(dry, server.mutate(&review("shop")).0.patch());

    assert!(server.await_events("--type would-mutate", 3).iter().all(|event| event["state"] == "open"));
    let done = server.await_events("--type mutated", 2);
    assert_eq!([&done[0]["subject"]["namespace"], &done[0]["state"]], ["shop", "acknowledged"]);
    assert_eq!(done[0]["violations"][0]["path"], "spec.containers[0].env");
    assert_eq!(server.api("/status")["events"]["would_change"], 3);
    let capped = Server::start_in(rules(&[&add_env()]), "-p rules.yaml --mode enforce --audit-only");
    assert_eq!(capped.mutate(&review("shop")).0.patch(), json!([]));
}

#[test]
fn templates_are_judged_with_the_mutations_that_would_really_apply() {
    let pinned = mutation(
        "pin",
        "Pod",
        json!({"set": {"spec": {"everyContainer": {"(image)": "*:latest", "image": "nginx:1.27"}}}}),
    );
    let binding = |mode: &str| document("PolicyBinding", "fix", json!({"policies": ["pin"], "mode": mode}));
    let web = deployment("shop", "web", pod_spec("nginx:latest"));
    let serve =
        |documents: &[&Value]| Server::start_in(rules(documents), "-p rules.yaml --policy image-tag --mode enforce");
    let server = serve(&[&pinned, &binding("enforce")]);
    server.ask(&create(&web)).allows();
    assert_eq!(server.mutate(&create(&web)).0.patch(), json!([]));
    let denial = "[image-tag] container \"app\" uses image \"nginx:latest\"";
    serve(&[&pinned, &binding("audit")]).ask(&create(&web)).denies(denial);
    let spared = exception("shop", "pin", json!({"kind": "apps/Deployment", "name": "web"}));
    serve(&[&pinned, &binding("enforce"), &spared]).ask(&create(&web)).denies(denial);

    let folder = rules(&[&pinned, &binding("enforce")]);
    let stored = pod("shop", "old", pod_spec("nginx:latest"));
    folder.write("objects.yaml", stream(&[&web, &stored]));
    folder.run("check objects.yaml -p rules.yaml --policy image-tag").exits(0).says("2 pass");
    let audit = Server::start_in(folder, "-p rules.yaml --policy image-tag --context objects.yaml");
    assert_eq!(audit.await_list("/findings?result=fail", 1)[0]["subject"]["name"], "old");
}

#[test]
fn check_prints_results_and_diffs_and_test_asserts_on_them() {
    let folder = rules(&[&add_env()]);
    let (web, untouched) = (pod("shop", "web", pod_spec("a:1")), config_map("shop", "settings", json!({"a": "on"})));
    let given = stream(&[&web, &untouched]);
    let printed = folder.pipe("check - -p rules.yaml --mutate", &given).exits(0).says("1 of 2 objects changed").stdout;
    let again = folder.pipe("check - -p rules.yaml --mutate -o json", &printed).exits(0).says("0 of 2").json();
    assert_eq!(
        again["mutations"][0]["object"],
        with(&web, "/spec/containers/0/env", json!([{"name": "WHO", "value": "app"}]))
    );
    assert_eq!(again["mutations"][1]["object"], untouched);
    let diff =
        folder.pipe("check - -p rules.yaml --mutate=diff", &given).exits(0).says("+++ Pod shop/web (mutated)").stdout;
    assert!(
        diff.lines().any(|line| line.starts_with('+') && line.ends_with("name: WHO")) && !diff.contains("settings"),
        "{diff}"
    );

    let case = |value: &str| json!({"name": value, "object": web, "expect": "mutated", "result": {"spec": {"containers": [{"env": [{"value": value}]}]}}});
    folder.write(
        "suite.yaml",
        document("TestSuite", "env", json!({"policy": "env", "cases": [case("app"), case("other")]})).to_string(),
    );
    folder
        .run("test .")
        .exits(1)
        .says("spec.containers[0].env[0].value is \"app\"; expected \"other\"")
        .says("1 passed, 1 failed");
}

#[test]
fn mistakes_in_a_policy_that_changes_things_are_named() {
    let binding = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "roleRef": {"name": "{{ object.metadata.name }}"}});
    for (rule, complaint) in [
        (json!({"mutate": {}}), "needs either overlays or Rego"),
        (json!({"mutate": {"set": {"a": "{{ objet.x }}"}}}), "`objet` is not declared"),
        (json!({"mutate": {"set": {"a": "{{ now }}"}}}), "`now` is not declared"),
        (json!({"mutate": {"set": {"a": "{{ object"}}}), "is never closed"),
        (json!({"mutate": {"set": {"a": null}}}), "list the field's path under `remove`"),
        (json!({"mutate": {"remove": ["a"]}, "validate": {"pattern": {"a": 1}}}), "does exactly one thing"),
        (json!({"cleanup": {"schedule": "* * * * *"}}), "has no condition"),
        (json!({"cleanup": {"schedule": "nightly", "when": "true"}}), "`nightly` is not a cron schedule"),
        (json!({"cleanup": {"schedule": "* * * * *", "when": "true"}, "match": {"kinds": ["*"]}}), "cannot match `*`"),
        (
            json!({"generate": {"clone": {"kind": "Secret", "namespace": "{{ object.metadata.labels.from }}", "name": "a"}}}),
            "only parameters can choose the source",
        ),
        (json!({"generate": {"objects": [binding]}}), "only parameters can choose `roleRef`"),
    ] {
        let mut spec = on("Pod");
        spec.as_object_mut().unwrap().extend(rule.as_object().unwrap().clone());
        let folder = rules(&[&document("Policy", "broken", spec)]);
        folder
            .pipe("check - -p rules.yaml", &pod("a", "b", pod_spec("c")).to_string())
            .exits(2)
            .says("rules.yaml:2:")
            .says(complaint);
    }
}

fn random_pod(random: &mut StdRng, name: &str) -> Value {
    let images = [
        "nginx",
        "nginx:1",
        "library/a@sha256:00",
        "docker.io/a/b:1",
        "quay.io/a",
        "localhost/a",
        "reg.example:5000/a",
        "mirror.example/hub/a",
    ];
    let resources = json!([null, {}, {"requests": {"cpu": "1"}}, {"limits": {"memory": "1Mi"}}, {"requests": {}, "limits": {"cpu": 1}}]);
    let contexts = json!([null, {}, {"privileged": true}, {"runAsUser": 0}, {"capabilities": {"add": ["SYS_ADMIN"]}}, {"capabilities": {"drop": ["NET_RAW"]}}, {"allowPrivilegeEscalation": true}]);
    let mut made = pod(["shop", "plain"].choose(random).unwrap(), name, json!({}));
    for (list, least) in [("initContainers", 0), ("containers", 1)] {
        let container = |index| json!({"name": format!("{}{index}", list.to_lowercase()), "image": images.choose(random), "resources": items(&resources).choose(random), "securityContext": items(&contexts).choose(random)});
        made["spec"][list] = (0..least + name.len() % 3).map(container).collect();
    }
    let owner = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": true}]);
    for (pointer, value) in [
        ("/metadata/labels/app", json!("web")),
        ("/metadata/labels/team", json!("own")),
        ("/metadata/ownerReferences", owner),
        ("/spec/imagePullSecrets", json!([{"name": "other"}, {"name": "pull"}])),
        ("/spec/securityContext/runAsUser", json!(0)),
        ("/spec/os/name", json!("windows")),
        (
            "/spec/topologySpreadConstraints",
            json!([{"topologyKey": "kubernetes.io/hostname", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]),
        ),
    ] {
        made = if random.random_bool(0.4) { with(&made, pointer, value) } else { made };
    }
    made
}

#[test]
fn applying_any_library_mutation_twice_equals_applying_it_once() {
    let folder = Folder::with(&[("shop.yaml", &namespace("shop", json!({"team": "sales"})).to_string())]);
    let listed = folder.run("policy list -o json").exits(0).json();
    let mutations: Vec<&str> = items(&listed["policies"])
        .iter()
        .filter(|policy| policy["effect"] == "mutate")
        .map(|policy| text(&policy["name"]))
        .collect();
    assert!(mutations.len() >= 7, "{mutations:?}");
    let settings = [
        "default-registry.registry=reg.example/team",
        r#"registry-mirror.mirrors={"docker.io":"mirror.example/hub","mirror.example":"other.example"}"#,
        "namespace-labels.labels=[team]",
        "image-pull-secrets.secrets=[pull,second]",
    ];
    let mut random = StdRng::seed_from_u64(6);
    let pods: Vec<Value> =
        (0..60).map(|index| random_pod(&mut random, &format!("{}{index}", "p".repeat(1 + index % 3)))).collect();
    for chosen in mutations.iter().map(|name| vec![*name]).chain([mutations.clone()]) {
        let own = settings.iter().filter(|setting| chosen.contains(&setting.split('.').next().unwrap()));
        let flags = format!(
            "check - --mutate -o json --context shop.yaml --policy {} {}",
            chosen.join(","),
            own.map(|setting| format!("--set {setting} ")).collect::<String>()
        );
        let apply = |objects: &[Value]| -> Vec<Value> {
            let report = folder.pipe(&flags, &stream(&objects.iter().collect::<Vec<_>>())).exits(0).json();
            items(&report["mutations"]).iter().map(|result| result["object"].clone()).collect()
        };
        let once = apply(&pods);
        assert_ne!(once, pods, "{chosen:?} changed nothing");
        assert_eq!(apply(&once), once, "{chosen:?}");
    }
}

#[test]
fn a_real_api_server_stores_what_is_mutated() {
    let cluster = Cluster::take();
    let ns = cluster.namespace();
    cluster.define("mutation.example.com", "v1", "Widget", "widgets", "Namespaced");
    let older = cluster.create(&pod(&ns, "older", pod_spec("a:1")), "").unwrap();
    let dongle = json!({"match": {"kinds": ["Node"], "subresources": ["status"]}, "mutate": {"set": {"status": {"capacity": {"example.com/dongle": "4"}}}}});
    let documents = [
        &with(&add_env(), "/spec/match/operations", json!(["CREATE", "UPDATE"])),
        &document("Policy", "dongle", dongle),
        &mutation("size", "mutation.example.com/Widget", json!({"default": {"spec": {"size": "{{ 1 + 2 }}"}}})),
        &mutation(
            "tag",
            "Pod",
            json!({"templates": true, "when": "object.metadata.?labels.?app == optional.of('tagged')", "set": {"metadata": {"labels": {"tagged": "yes"}}}}),
        ),
        &exception(&ns, "env", json!({"kind": "apps/Deployment", "name": "spared"})),
    ];
    let server = cluster.serve(rules(&documents), "-p rules.yaml --policy default-requests --mode enforce");
    let has_env = |pod: &Value| pod["spec"]["containers"][0]["env"][0]["value"] == "app";
    wait_until("the mutating webhook", || {
        has_env(&cluster.create(&pod(&ns, "probe", pod_spec("a:1")), "?dryRun=All").unwrap())
    });

    assert!(!has_env(&cluster.patch(&path(&older), json!({"metadata": {"labels": {"a": "b"}}}))));
    let debug = json!({"spec": {"ephemeralContainers": [{"name": "debug", "image": "busybox"}]}});
    let debugged = cluster.patch(&format!("{}/ephemeralcontainers", path(&older)), debug);
    assert_eq!(debugged["spec"]["ephemeralContainers"][0]["env"][0]["value"], "debug");

    for name in ["web", "spared", "tagged"] {
        let stored = cluster.create(&deployment(&ns, name, pod_spec("a:1")), "").unwrap();
        assert!(!has_env(&stored["spec"]["template"]));
        assert_eq!(stored["spec"]["template"]["metadata"]["labels"]["tagged"].is_string(), name == "tagged");
        let made = eventually("its Pods", || {
            cluster.pods(&ns).into_iter().find(|pod| pod["metadata"]["labels"]["app"] == name)
        });
        assert_eq!(has_env(&made), name != "spared", "{name}");
        assert!(made["spec"]["containers"][0]["resources"]["requests"]["cpu"].is_string());
    }
    assert_eq!(items(&cluster.get(&format!("/apis/apps/v1/namespaces/{ns}/replicasets"))["items"]).len(), 3);

    let widget =
        cluster.create(&object("mutation.example.com/v1", "Widget", &ns, "w", json!({"colour": "red"})), "").unwrap();
    assert_eq!(widget["spec"], json!({"colour": "red", "size": 3}));
    let node = cluster.create(&object("v1", "Node", "", &ns, json!({})), "").unwrap();
    let reported = cluster.patch(
        &format!("{}/status", path(&node)),
        json!({"status": {"capacity": {"cpu": "2", "example.com/dongle": null}}}),
    );
    assert_eq!(reported["status"]["capacity"], json!({"cpu": "2", "example.com/dongle": "4"}));
    cluster.kubectl(&format!("delete node {ns}")).exits(0);
    server.await_events(&format!("--type mutated --policy size -n {ns}"), 1);

    server.folder.write("rules.yaml", policy("nothing", on("Pod"), "violation contains \"x\" if false").to_string());
    let configuration = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/parapet";
    wait_until("the rules to follow", || !cluster.get(configuration).to_string().contains("widgets"));
    assert_eq!(server.events("--type alert"), [] as [Value; 0]);
}
