# METADATA
# title: Stays up during a rollout
# description: |
#   A rolling update whose `maxUnavailable` covers every replica stops them all before a new one is
#   ready, and disruption budgets do not restrain it. A single replica is not asked: it often must
#   stop before its successor can start.
# custom:
#   severity: medium
#   remediation: keep maxUnavailable below the replica count
#   match: {kinds: [apps/Deployment]}
#   context: [{resource: horizontalpodautoscalers, scope: Namespace}]
#   parameters:
#     allowRecreate: {type: boolean, default: true, description: Accept the Recreate strategy as a deliberate choice}
package parapet.rollout_strategy

import data.parapet.lib.workloads

violation contains {
	"id": "all-unavailable",
	"message": sprintf("maxUnavailable %v lets a rollout stop every replica", [unavailable]),
	"path": "spec.strategy.rollingUpdate.maxUnavailable",
} if {
	covers_every_replica
	fewest > 1
}

violation contains {
	"id": "recreate",
	"message": "the Recreate strategy stops every replica",
	"path": "spec.strategy.type",
	"remediation": "use RollingUpdate",
} if {
	input.main.spec.strategy.type == "Recreate"
	not input.parameters.allowRecreate
	fewest > 1
}

fewest := workloads.fewest_replicas(input.main)

unavailable := input.main.spec.strategy.rollingUpdate.maxUnavailable

# Unlike a budget's, this percentage rounds down.
covers_every_replica if workloads.percent(unavailable) >= 100

covers_every_replica if {
	is_number(unavailable)
	unavailable >= fewest
}
