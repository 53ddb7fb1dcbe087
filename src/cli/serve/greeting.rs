//! What `serve` prints once it is ready.

use std::path::Path;

use serde_json::json;

use crate::cli::output::{BOLD, counted, say};
use crate::cluster::Cluster;
use crate::engine::PolicySet;
use crate::policy::Mode;

/// `admission` is the review URL and the CA file to trust for it.
pub fn print(set: &PolicySet, cluster: Option<&Cluster>, urls: &[(&str, String)], admission: Option<(&str, &Path)>) {
    let in_mode = |mode| set.assignments.iter().filter(|assignment| assignment.binding.spec.mode == mode).count();
    let modes = [Mode::Enforce, Mode::Warn, Mode::Audit].into_iter().filter(|mode| in_mode(*mode) > 0);
    let modes: Vec<String> =
        modes.map(|mode| format!("{} in {} mode", counted(in_mode(mode), "policy"), mode.as_str())).collect();
    let modes = if modes.is_empty() { "no policy yet".into() } else { modes.join(", ") };
    let cap = if set.settings.audit_only { ", all capped by --audit-only" } else { "" };
    let target = cluster.map_or("no cluster", |cluster| &cluster.url);
    for (name, url) in urls {
        say!("{name:<10} {url}");
    }
    say!("{BOLD}Parapet is ready{BOLD:#}: {modes}{cap}; {target}.");
    if let (None, Some((url, authority))) = (cluster, admission) {
        say!("\nAsk it about a bare Deployment:\n\n{}\n", curl_line(url, authority));
        if in_mode(Mode::Enforce) == 0 {
            say!("Nothing is enforced, so it will be allowed and recorded. Pass --mode enforce to see a denial.");
        }
    }
}

fn curl_line(url: &str, authority: &Path) -> String {
    let pod = json!({"spec": {"containers": [{"name": "nginx", "image": "nginx"}]}});
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "operation": "CREATE", "namespace": "shop", "userInfo": {"username": "you"},
        "kind": {"kind": "Deployment"}, "resource": {"group": "apps", "resource": "deployments"},
        "object": {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "bare"}, "spec": {"template": pod}},
    }});
    let authority = std::path::absolute(authority)
        .unwrap_or_else(|_| authority.into())
        .display()
        .to_string()
        .replace('\'', r"'\''");
    format!("curl -sS --cacert '{authority}' -H 'Content-Type: application/json' {url} -d '{review}'")
}
