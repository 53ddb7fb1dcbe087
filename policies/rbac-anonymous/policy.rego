# METADATA
# title: Grants nothing to anonymous callers
# description: >-
#   A role bound to system:anonymous or system:unauthenticated belongs to anyone who can reach the
#   API server. On some platforms system:authenticated is hardly narrower.
# custom:
#   severity: critical
#   remediation: bind the role to named users, groups or ServiceAccounts
#   match: {kinds: [rbac.authorization.k8s.io/RoleBinding, rbac.authorization.k8s.io/ClusterRoleBinding]}
#   parameters:
#     allowedRoles:
#       type: array
#       items: {type: string}
#       default:
#         - "ClusterRole/system:public-info-viewer"
#         - "Role/kube-public/kubeadm:bootstrap-signer-clusterinfo"
#       description: Roles that may be public, as ClusterRole/name or Role/namespace/name
#     includeAuthenticated:
#       type: boolean
#       default: false
#       description: Also refuse bindings to system:authenticated, other than those for discovery
package parapet.rbac_anonymous

import data.parapet.lib.rbac

violation contains rbac.subject_violation(subject, "anonymous") if {
	some subject in rbac.subjects
	subject.id in {"Group/system:unauthenticated", "User/system:anonymous"}
	not rbac.role in input.parameters.allowedRoles
}

violation contains rbac.subject_violation(subject, "authenticated") if {
	input.parameters.includeAuthenticated
	some subject in rbac.subjects
	subject.id == "Group/system:authenticated"
	not rbac.role in {"ClusterRole/system:basic-user", "ClusterRole/system:discovery"}
	not rbac.role in input.parameters.allowedRoles
}
