//! PolicyReports, in the Kubernetes policy working group's format.

use jiff::Timestamp;
use serde_json::json;

use crate::engine::{Outcome, Verdict};
use crate::policy::Json;

#[derive(Clone, Copy, PartialEq)]
pub enum Flavour {
    PolicyReport,
}

impl Flavour {
    fn api_version_and_kind(self, namespaced: bool) -> (&'static str, &'static str) {
        match self {
            Self::PolicyReport => {
                ("wgpolicyk8s.io/v1alpha2", if namespaced { "PolicyReport" } else { "ClusterPolicyReport" })
            }
        }
    }
}

pub fn result(outcome: &Outcome, resource: Option<Json>, at: Timestamp) -> Json {
    let violations = outcome.violations.iter().map(|violation| outcome.with_remediation(violation).describe());
    json!({
        "source": "parapet",
        "policy": outcome.policy(),
        "rule": outcome.assignment.binding.name,
        "severity": outcome.assignment.policy.spec().severity,
        "result": if outcome.verdict == Verdict::Exempt { "skip" } else { outcome.verdict.as_str() },
        "message": outcome.reason.clone().into_iter().chain(violations).collect::<Vec<_>>().join("\n"),
        "scored": true,
        "resources": resource.as_slice(),
        "properties": {"mode": outcome.mode},
        "timestamp": {"seconds": at.as_second(), "nanos": 0},
    })
}

/// The report of one namespace, or of cluster-scoped objects if `namespace` is empty.
pub fn report(flavour: Flavour, namespace: &str, name: &str, results: Vec<Json>) -> Json {
    let (api_version, kind) = flavour.api_version_and_kind(!namespace.is_empty());
    let count = |result: &'static str| {
        (result, results.iter().filter(|listed| listed.get("result") == Some(&result.into())).count())
    };
    let summary: Json = ["pass", "fail", "warn", "error", "skip"].into_iter().map(count).collect();
    let mut metadata = json!({"name": name, "labels": {"app.kubernetes.io/managed-by": "parapet"}});
    if let Some(metadata) = metadata.as_object_mut().filter(|_| !namespace.is_empty()) {
        metadata.insert("namespace".into(), namespace.into());
    }
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "summary": summary, "results": results})
}
