# METADATA
# title: Is covered by a NetworkPolicy
# description: >-
#   Until a NetworkPolicy selects a pod, any pod in the cluster can connect to it. This checks that
#   one does, not what it allows. Pods on the host network pass, because NetworkPolicies do not
#   apply to them.
# custom:
#   severity: medium
#   remediation: >-
#     add a NetworkPolicy that selects them, such as a default-deny one for the namespace
#   match: {kinds: [apps/Deployment, apps/StatefulSet, apps/DaemonSet, batch/Job, batch/CronJob]}
#   context: [{resource: networkpolicies, scope: Namespace}]
#   parameters:
#     policyTypes:
#       type: array
#       items: {type: string, enum: [Ingress, Egress]}
#       default: [Ingress]
#       description: The directions in which the pods must be isolated
package parapet.network_policy

import data.parapet.lib.selectors

_traffic := {"Ingress": "incoming", "Egress": "outgoing"}

violation contains {"id": lower(direction), "message": message, "path": _path, "companion": "NetworkPolicy"} if {
	not _template.spec.hostNetwork == true
	some direction in input.parameters.policyTypes
	not _isolated(direction)
	message := sprintf("no NetworkPolicy limits the %s traffic of these pods", [_traffic[direction]])
}

_template := input.main.spec.jobTemplate.spec.template if {
	input.main.kind == "CronJob"
} else := input.main.spec.template

default _path := "spec.template.metadata.labels"

_path := "spec.jobTemplate.spec.template.metadata.labels" if input.main.kind == "CronJob"

_labels := _object(_template, ["metadata", "labels"])

_isolated(direction) if {
	some policy in input.context.resources.networkpolicies

	# Unlike in most selectors, leaving this one out selects every pod.
	selectors.matches(_object(policy, ["spec", "podSelector"]), _labels)
	direction in _directions(policy)
}

# Without `policyTypes`, the API server infers them.
_directions(policy) := policy.spec.policyTypes if {
	policy.spec.policyTypes[0]
} else := ["Ingress", "Egress"] if {
	policy.spec.egress[0]
} else := ["Ingress"]

_object(parent, keys) := child if {
	child := object.get(parent, keys, null)
	is_object(child)
} else := {}
