# METADATA
# title: Autoscaler can do its job
# description: |
#   The API server accepts autoscalers that never scale: one with no room between its bounds, one
#   aimed at a DaemonSet, two that share a target, and one that measures utilisation of a resource
#   that the pods do not request. A target that does not exist yet is not a violation.
# custom:
#   severity: medium
#   remediation: correct the autoscaler or remove it
#   match: {kinds: [autoscaling/HorizontalPodAutoscaler]}
#   context:
#     - {resource: horizontalpodautoscalers, scope: Namespace}
#     - {resource: deployments, scope: Namespace}
#     - {resource: statefulsets, scope: Namespace}
package parapet.autoscaler_sanity

import data.parapet.lib.workloads

violation contains {
	"id": "no-room",
	"message": "maxReplicas is not above minReplicas",
	"path": "spec.maxReplicas",
	"remediation": "raise it, or set replicas on the workload instead",
} if {
	input.main.spec.maxReplicas <= object.get(input.main.spec, "minReplicas", 1)
}

violation contains {"id": "unscalable", "message": "a DaemonSet cannot be scaled", "path": "spec.scaleTargetRef"} if {
	target.kind == "DaemonSet"
	target.group == "apps"
}

violation contains {
	"id": "shared-target",
	"message": sprintf(`HorizontalPodAutoscaler "%s" has the same target`, [other.metadata.name]),
	"path": "spec.scaleTargetRef",
	"remediation": "list all the metrics in one autoscaler",
} if {
	some other in input.context.resources.horizontalpodautoscalers
	other.metadata.name != object.get(input.main, ["metadata", "name"], "")
	other.spec.scaleTargetRef.name == target.name
	target_of(other) == target
}

violation contains {
	"id": "no-request",
	"message": sprintf(`container "%s" of the target has no %s request to measure against`, [spec.name, metric.name]),
	"path": "spec.metrics",
	"remediation": "set the request, or use an AverageValue target",
} if {
	some pod in target_pods
	some metric in utilisation_metrics
	some spec in running_containers(pod)
	object.get(metric, "container", spec.name) == spec.name
	not requests(spec, metric.name)
	not requested_by_pod(pod, metric)
}

target := target_of(input.main)

target_of(autoscaler) := {
	"group": workloads.group(object.get(autoscaler.spec.scaleTargetRef, "apiVersion", "")),
	"kind": autoscaler.spec.scaleTargetRef.kind,
	"name": autoscaler.spec.scaleTargetRef.name,
}

target_pods := [workload.spec.template.spec |
	target.group == "apps"
	some resource in ["deployments", "statefulsets"]
	some workload in input.context.resources[resource]
	workload.metadata.name == target.name
	workload.kind == target.kind
]

utilisation_metrics contains source if {
	some metric in input.main.spec.metrics
	some source in object.filter(metric, ["resource", "containerResource"])
	source.target.type == "Utilization"
}

# With no metrics, and in `autoscaling/v1`, it is CPU utilisation.
utilisation_metrics contains {"name": "cpu"} if {
	object.get(input.main.spec, "metrics", []) == []
	not input.main.metadata.annotations["autoscaling.alpha.kubernetes.io/metrics"]
}

running_containers(pod) := array.concat(
	pod.containers,
	[spec | some spec in pod.initContainers; spec.restartPolicy == "Always"],
)

requests(spec, resource) if spec.resources.requests[resource]

requests(spec, resource) if spec.resources.limits[resource]

requested_by_pod(pod, metric) if {
	not metric.container
	requests(pod, metric.name)
}
