# METADATA
# title: Workloads
# description: |
#   How many pods a workload runs. A policy that calls `autoscalers` or `fewest_replicas` declares
#   the context `horizontalpodautoscalers`.
package parapet.lib.workloads

# METADATA
# description: The count in the workload's own spec.
replicas(workload) := object.get(workload, ["spec", "replicas"], 1)

# METADATA
# description: The labels that the workload's pods get.
pod_labels(workload) := object.get(workload, ["spec", "template", "metadata", "labels"], {})

# METADATA
# description: The API group of an `apiVersion`; `""` for the core group.
group(api_version) := regex.replace(api_version, `/?[^/]*$`, "")

# METADATA
# description: The autoscalers that target the workload.
autoscalers(workload) := [autoscaler |
	some autoscaler in input.context.resources.horizontalpodautoscalers
	target := autoscaler.spec.scaleTargetRef
	target.name == workload.metadata.name
	target.kind == workload.kind
	group(target.apiVersion) == group(workload.apiVersion)
]

# METADATA
# description: |
#   The fewest pods that the workload serves with: its autoscaler's minimum, else its own count.
#   Scaling to 0 by hand switches an autoscaler off, and one that may reach 0 passes through 1.
fewest_replicas(workload) := max([1, min(minimums)]) if {
	replicas(workload) != 0
	minimums := [object.get(autoscaler.spec, "minReplicas", 1) | some autoscaler in autoscalers(workload)]
	minimums != []
} else := replicas(workload)

# METADATA
# description: The number in a percentage such as `"25%"`; undefined for anything else.
percent(value) := to_number(regex.find_all_string_submatch_n(`^0*([0-9]{1,9})%$`, value, 1)[0][1]) if is_string(value)

# METADATA
# description: "`1 replica`, `2 replicas`."
counted(number, noun) := sprintf("1 %s", [noun]) if number == 1

else := sprintf("%v %ss", [number, noun])
