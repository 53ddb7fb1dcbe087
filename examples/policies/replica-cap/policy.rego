# METADATA
# title: Stays under a replica cap
# description: A typo in `replicas` can fill every node.
# custom:
#   severity: medium
#   remediation: lower it or ask for a higher cap
#   match: {kinds: [apps/Deployment, apps/StatefulSet], subresources: [scale]}
#   parameters:
#     maximum: {type: integer, minimum: 1, default: 50, description: Most replicas allowed}
package parapet.replica_cap

violation contains {"id": "too-many", "message": message, "path": "spec.replicas"} if {
	input.main.spec.replicas > input.parameters.maximum
	message := sprintf("%d replicas, at most %d allowed", [input.main.spec.replicas, input.parameters.maximum])
}
