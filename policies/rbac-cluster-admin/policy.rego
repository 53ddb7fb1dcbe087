# METADATA
# title: Binds cluster-admin only to listed subjects
# description: >-
#   A subject with cluster-admin can do anything, including removing these guardrails. In a
#   RoleBinding it can still change the namespace's own labels and quotas.
# custom:
#   severity: critical
#   remediation: bind a narrower role, such as admin, edit or view
#   match: {kinds: [rbac.authorization.k8s.io/RoleBinding, rbac.authorization.k8s.io/ClusterRoleBinding]}
#   parameters:
#     allowedSubjects:
#       type: array
#       items: {type: string}
#       default: ["Group/kubeadm:cluster-admins"]
#       description: Who may hold it, as User/name, Group/name or ServiceAccount/namespace/name
package parapet.rbac_cluster_admin

import data.parapet.lib.rbac

violation contains rbac.subject_violation(subject, _ids[input.main.kind]) if {
	rbac.role == "ClusterRole/cluster-admin"
	some subject in rbac.subjects

	# Kubernetes' own binding. This group passes every authorization check with or without it.
	subject.id != "Group/system:masters"
	not subject.id in input.parameters.allowedSubjects
}

_ids := {"ClusterRoleBinding": "cluster-wide", "RoleBinding": "namespace"}
