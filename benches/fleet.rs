//! A hub with 1,000 clusters and 5 million findings: how fast it takes them in, and answers.
//!
//! It uses the empty PostgreSQL database at `PARAPET_DATABASE_URL`, else SQLite. The clusters are
//! simulated: each is enrolled, and delivers with its own credential what an audit would.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::support::parapet::Parapet;
use crate::support::{table, text};

const CLUSTERS: usize = 1000;
const SUBJECTS: usize = 250;
const POLICIES: usize = 20;
/// Different lists of results in one cluster, and in the fleet.
const PROFILES: (usize, usize) = (25, 2000);
const SENDERS: usize = 4;
const ASKINGS: usize = 11;

/// About one result in ten.
fn fails(profile: usize, policy: usize) -> bool {
    std::hash::BuildHasher::hash_one(
        &std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default(),
        (profile, policy),
    )
    .is_multiple_of(10)
}

fn records(cluster: usize) -> Value {
    let severity = |policy: usize| ["low", "medium", "high", "critical"].get(policy % 4).copied();
    let profile = |index: usize| (cluster * 7 + index * 13) % PROFILES.1;
    let in_force = |policy| {
        let packs = json!({format!("pack-{}", policy % 2): [format!("{}.1", policy % 5)]});
        json!({"name": format!("policy-{policy}"), "binding": "org", "title": "A title", "description": "Why it matters. ".repeat(15), "remediation": "", "severity": severity(policy), "mode": "enforce", "admission_only": false, "packs": packs})
    };
    let results = |index| {
        let result = |policy| json!({"binding": "org", "policy": format!("policy-{policy}"), "result": if fails(profile(index), policy) { "fail" } else { "pass" }, "mode": "enforce", "severity": severity(policy), "inherited": false});
        (0..POLICIES).map(result).collect::<Value>()
    };
    let subject = |index: usize| {
        let (name, kind) = (format!("app-{cluster}-{index}"), index % PROFILES.0);
        let detail = |policy| json!({"binding": "org", "policy": format!("policy-{policy}"), "violations": [{"message": "container \"app\" has no readinessProbe"}]});
        json!({
            "subject": {"group": "apps", "kind": "Deployment", "resource": "deployments", "namespace": format!("team-{}", (cluster + index % 10) % 200), "name": name},
            "workload": format!("Deployment/{name}"), "profile": kind, "causes": [], "author": {"write_key": "", "manager": ""},
            "details": (0..POLICIES).filter(|policy| fails(profile(kind), *policy)).map(detail).collect::<Value>(),
        })
    };
    let reports = [
        json!({"rules": {"audit_only": false, "excluded_namespaces": [], "packs": [], "exceptions": [], "policies": (0..POLICIES).map(in_force).collect::<Value>()}}),
        json!({"findings": {"run": "1", "profiles": (0..PROFILES.0).map(results).collect::<Value>(), "subjects": (0..SUBJECTS).map(subject).collect::<Value>()}}),
        json!({"pulse": {"unknown": []}}),
    ];
    (1..).zip(reports).map(|(number, report)| json!([number, {"audit": {"cluster": "", "at": jiff::Timestamp::now(), "report": report}}])).collect()
}

pub fn run() -> Result<()> {
    let hub = Parapet::start("--roles hub")?;
    let admin = hub.admin_token()?;
    let started = Instant::now();
    let send = |first: usize| {
        (first..CLUSTERS).step_by(SENDERS).try_for_each(|cluster| {
            let member = json!({"name": format!("cluster-{cluster}"), "path": format!("acme/unit-{}/account-{}", cluster % 10, cluster % 100)});
            let secret = text(&hub.post(&admin, "/fleet/clusters", &member)?, "/secret")?.to_owned();
            hub.post(&secret, "/records", &json!({"outbox": "audit", "lost": 0, "records": records(cluster)})).map(drop)
        })
    };
    std::thread::scope(|scope| {
        let senders = Vec::from_iter((0..SENDERS).map(|first| scope.spawn(move || send(first))));
        senders.into_iter().try_for_each(|sender| sender.join().ok().context("a sender crashed")?)
    })?;
    let (seconds, findings) = (started.elapsed().as_secs_f64(), CLUSTERS * SUBJECTS * POLICIES);
    let stored = hub.get("/findings?result=all&limit=0")?;
    ensure!(stored.get("total") == Some(&json!(findings)), "the hub holds {stored}");
    println!(
        "{findings} findings of {CLUSTERS} clusters taken in within {seconds:.0} s: {:.0} a second",
        findings as f64 / seconds
    );

    // PostgreSQL gathers its statistics about once a minute.
    std::thread::sleep(Duration::from_secs(if std::env::var_os("PARAPET_DATABASE_URL").is_some() { 65 } else { 0 }));
    table("A hub with 1,000 clusters", &["Question", "Median", "Slowest"]);
    for path in [
        "/status",
        "/fleet",
        "/trend",
        "/groups?by=pack",
        "/groups?by=control&path=acme/unit-3",
        "/findings",
        "/findings?offset=200000",
        "/findings?path=acme/unit-3&policy=policy-7",
        "/findings?namespace=team-42",
        "/findings?search=app-512-1",
        "/groups?by=namespace",
    ] {
        let time = |_| {
            let asked = Instant::now();
            hub.get(path).map(|_| asked.elapsed().as_millis())
        };
        let mut times = (0..ASKINGS).map(time).collect::<Result<Vec<_>>>()?;
        times.sort_unstable();
        println!("| `{path}` | {} ms | {} ms |", times.get(ASKINGS / 2).unwrap_or(&0), times.last().unwrap_or(&0));
    }
    Ok(())
}
