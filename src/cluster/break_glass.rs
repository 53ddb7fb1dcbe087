//! The switch that stands Parapet down. It is an RBAC grant which the API server itself looks for
//! before each call, so it needs no running Pod, and no chart or GitOps tool owns it.

use crate::policy::GROUP;

/// Of the ClusterRole, its binding, and the account that is bound, which need not exist.
pub fn name(install: &str) -> String {
    format!("{install}-break-glass")
}

/// What every webhook must ask.
pub fn conditions(install: &str) -> [(&'static str, String); 2] {
    let name = name(install);
    [
        (
            "glass-unbroken",
            format!(
                "!authorizer.serviceAccount('kube-system', '{name}').group('{GROUP}').resource('installs').name('{install}').check('break-glass').allowed()"
            ),
        ),
        (
            "not-breaking-the-glass",
            format!(
                "!(request.resource.group == 'rbac.authorization.k8s.io' && request.resource.resource in ['clusterroles', \
                 'clusterrolebindings'] && has(request.name) && request.name == '{name}')"
            ),
        ),
    ]
}
