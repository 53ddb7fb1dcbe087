//! Seeded property tests of what reads other people's input. Patches, image references, quantities
//! and schedules have theirs beside their code.

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};

use crate::support::objects::*;
use crate::support::*;

/// Replaces or removes one field, somewhere.
fn disturb(value: &mut Value, random: &mut StdRng) {
    let descends = random.random_ratio(5, 6);
    let child = match value {
        Value::Object(fields) if descends => fields.values_mut().choose(random),
        Value::Array(items) if descends => items.iter_mut().choose(random),
        _ => None,
    };
    match child {
        Some(child) => disturb(child, random),
        None => {
            *value = items(&json!([null, -1, 1e308, u64::MAX, "", "é\u{0}\n", true, [], [null], {}, {"": {}}]))
                .choose(random)
                .unwrap()
                .clone()
        }
    }
}

#[test]
fn a_disturbed_review_gets_a_verdict_or_a_refusal_and_crashes_nothing() {
    let flags = "--mode enforce --pack reliability,security --policy default-requests,secure-defaults,namespace-labels";
    let (server, mut random, mut statuses) = (Server::start(flags), StdRng::seed_from_u64(8), [0, 0]);
    let reviews = [
        "pod-create-bare",
        "deployment-create-bare",
        "deployment-scale-try-1",
        "pod-exec",
        "namespace-update-label",
        "cronjob-create",
        "pod-resize",
    ]
    .map(recorded);
    for round in 0..600 {
        let mut review = reviews.choose(&mut random).unwrap().clone();
        for _ in 0..random.random_range(1..4) {
            let part = ["/request/object", "/request/object", "/request", ""].choose(&mut random).unwrap();
            review.pointer_mut(part).into_iter().for_each(|part| disturb(part, &mut random));
        }
        let mut body = review.to_string().into_bytes();
        if round % 10 == 0 {
            body.truncate(random.random_range(0..body.len()));
        }
        let url = server.urls["admission"].replace("validate", if round % 2 == 0 { "validate" } else { "mutate" });
        let reply = server.client.post(url).header("Content-Type", "application/json").body(body).send().unwrap();
        let (status, said) = (reply.status().as_u16(), reply.text().unwrap());
        assert!(matches!(status, 200 | 400) && !said.contains("crashed"), "{status} {said} for {review}");
        if status == 200 {
            assert_eq!(serde_json::from_str::<Value>(&said).unwrap()["response"]["uid"], review["request"]["uid"]);
        }
        statuses[usize::from(status == 200)] += 1;
    }
    assert!(statuses.iter().all(|count| *count > 100) && !server.log().contains("internal error"), "{statuses:?}");
}

#[test]
fn a_damaged_manifest_is_judged_or_refused_with_its_place() {
    let (folder, mut random) = (Folder::new(), StdRng::seed_from_u64(9));
    let original = std::fs::read(repository("examples/cluster/analytics.yaml")).unwrap();
    let pieces: [&[u8]; 14] = [
        b"\t",
        b"\n---\n",
        b"&a ",
        b"*a",
        b"<<: ",
        b"{",
        b"]",
        b"\"",
        b": ",
        b"\xff",
        b"!!binary ",
        b"|\n",
        b"\r",
        b"? ",
    ];
    for index in 0..200 {
        let mut bytes = original.clone();
        for _ in 0..random.random_range(1..4) {
            let start = random.random_range(0..bytes.len());
            let end = bytes.len().min(start + random.random_range(0..20));
            bytes.splice(start..end, pieces.choose(&mut random).unwrap().iter().copied());
        }
        folder.write(&format!("files/{index}.yaml"), bytes);
    }
    let ran = folder.run("check files --policy image-tag -o json").exits(2);
    let located = regex::Regex::new(r"^error: files/\d+\.yaml:\d+: .").unwrap();
    let errors: Vec<&str> = ran.stderr.lines().filter(|line| line.starts_with("error:")).collect();
    assert!(
        errors.len() > 50 && errors.iter().all(|line| located.is_match(line)) && !ran.stderr.contains("internal error"),
        "{}",
        ran.stderr
    );
    assert!(items(&ran.json()["results"]).len() > 50);
}

#[test]
fn selectors_choose_what_the_api_server_chooses() {
    let (cluster, mut random) = (Cluster::take(), StdRng::seed_from_u64(10));
    let (ns, keys, values) = (cluster.namespace(), ["a", "b", "example.com/c"], ["", "x", "y"]);
    let mut labelled = |index: usize| {
        let labels: Value =
            keys.iter().filter_map(|key| Some((*key, *values.get(random.random_range(0..4))?))).collect();
        cluster
            .create(&with(&config_map(&ns, &format!("m{index}"), json!({})), "/metadata/labels", labels), "")
            .unwrap()
    };
    let objects: Vec<Value> = (0..20).map(&mut labelled).collect();
    let (mut policies, mut expected) = (Vec::new(), Vec::new());
    for index in 0..60 {
        let (mut selector, mut terms) = (json!({"matchLabels": {}, "matchExpressions": []}), Vec::new());
        for key in keys.sample(&mut random, index % 3) {
            let listed: Vec<&str> = values[1..].sample(&mut random, 1 + index % 2).copied().collect();
            let (operator, term) = [
                ("In", format!("{key} in ({})", listed.join(","))),
                ("NotIn", format!("{key} notin ({})", listed.join(","))),
                ("Exists", (*key).into()),
                ("DoesNotExist", format!("!{key}")),
                ("", format!("{key}=")),
            ]
            .choose(&mut random)
            .unwrap()
            .clone();
            terms.push(term);
            match operator {
                "" => selector["matchLabels"][key] = "".into(),
                _ => selector["matchExpressions"].as_array_mut().unwrap().push(json!({"key": key, "operator": operator, "values": if operator.ends_with("In") { listed } else { Vec::new() }})),
            }
        }
        let listed = cluster.get(&format!(
            "/api/v1/namespaces/{ns}/configmaps?{}",
            serde_urlencoded::to_string([("labelSelector", terms.join(","))]).unwrap()
        ));
        expected.extend(
            items(&listed["items"]).iter().map(|found| format!("s{index} {}", text(&found["metadata"]["name"]))),
        );
        policies.push(document("Policy", &format!("s{index}"), json!({"match": {"kinds": ["ConfigMap"], "labelSelector": selector}, "validate": {"pattern": {"kind": "*"}}})));
    }
    let report = rules(&policies.iter().collect::<Vec<_>>())
        .pipe("check - -p rules.yaml -o json", &stream(&objects.iter().collect::<Vec<_>>()))
        .exits(0)
        .json();
    let mut found: Vec<String> = items(&report["results"])
        .iter()
        .map(|result| format!("{} {}", text(&result["policy"]), text(&result["subject"]["name"])))
        .collect();
    found.sort();
    expected.sort();
    assert!(found == expected && (500..1100).contains(&found.len()), "{} against {}", found.len(), expected.len());
}
