# METADATA
# title: Budgets do not overlap
# description: |
#   The API server refuses to evict a pod that two PodDisruptionBudgets select, however generous
#   they are. Budgets overlap if they select the same Deployment or StatefulSet, or have the same
#   selector.
# custom:
#   severity: high
#   remediation: delete one, or narrow their selectors
#   match: {kinds: [policy/PodDisruptionBudget]}
#   context:
#     - {resource: poddisruptionbudgets, scope: Namespace}
#     - {resource: deployments, scope: Namespace}
#     - {resource: statefulsets, scope: Namespace}
package parapet.overlapping_budgets

import data.parapet.lib.budgets

violation contains {"id": "overlap", "message": message, "path": "spec.selector", "value": other.metadata.name} if {
	some other in input.context.resources.poddisruptionbudgets
	other.metadata.name != object.get(input.main, ["metadata", "name"], "")
	overlaps(other)
	message := sprintf(`selects the same pods as PodDisruptionBudget "%s"`, [other.metadata.name])
}

selected := budgets.selected(input.main)

overlaps(other) if other.spec.selector == input.main.spec.selector

overlaps(other) if {
	some workload in selected
	budgets.selects(other, workload)
}
