# METADATA
# title: Disruption budgets
# description: |
#   Which pods a PodDisruptionBudget covers, and whether it ever lets one go. A policy that calls
#   `selected` declares the context `deployments` and `statefulsets`.
package parapet.lib.budgets

import data.parapet.lib.selectors
import data.parapet.lib.workloads

# METADATA
# description: Whether the budget selects the workload's pods. In `policy/v1beta1`, `{}` selects nothing.
selects(budget, workload) if {
	selectors.matches(budget.spec.selector, workloads.pod_labels(workload))
	[object.get(budget, "apiVersion", ""), budget.spec.selector] != ["policy/v1beta1", {}]
}

# METADATA
# description: The stored Deployments and StatefulSets whose pods the budget selects.
selected(budget) := [workload |
	some resource in ["deployments", "statefulsets"]
	some workload in input.context.resources[resource]
	selects(budget, workload)
]

# METADATA
# scope: document
# description: |
#   Whether the budget lets one of `pods` healthy pods be evicted. Percentages round up, and a budget
#   that sets neither field allows nothing.
allows_eviction(budget, _) if {
	is_number(budget.spec.maxUnavailable)
	budget.spec.maxUnavailable > 0
}

allows_eviction(budget, _) if workloads.percent(budget.spec.maxUnavailable) > 0

allows_eviction(budget, pods) if {
	is_number(budget.spec.minAvailable)
	budget.spec.minAvailable < pods
}

allows_eviction(budget, pods) if workloads.percent(budget.spec.minAvailable) * pods <= 100 * (pods - 1)
