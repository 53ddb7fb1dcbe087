# METADATA
# title: Grants nothing to default ServiceAccounts
# description: >-
#   Every pod that names no ServiceAccount runs as default, so a role bound to it goes to workloads
#   that nobody had in mind.
# custom:
#   severity: medium
#   remediation: create a ServiceAccount for the workload and bind the role to that
#   match: {kinds: [rbac.authorization.k8s.io/RoleBinding, rbac.authorization.k8s.io/ClusterRoleBinding]}
package parapet.rbac_default_service_account

import data.parapet.lib.rbac

violation contains rbac.subject_violation(subject, "default") if {
	some subject in rbac.subjects
	startswith(subject.id, "ServiceAccount/")
	endswith(subject.id, "/default")
}
