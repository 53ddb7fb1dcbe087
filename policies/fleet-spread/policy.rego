# METADATA
# title: Runs in enough zones, regions and clusters
# description: |
#   An app survives the loss of a zone, a region or a cluster only if it also runs in another. This
#   counts where the workload's selector finds scheduled, live Pods, in the namespace of the same name
#   in every cluster of the fleet. A cluster that cannot be read is named and not counted. It is meant
#   for the audit: Pods are placed after admission, so updates are not judged, and a workload passes
#   until its controller has set `status.observedGeneration`. One with 0 replicas passes too.
# custom:
#   severity: medium
#   remediation: spread its pods further, or deploy it to another cluster
#   match: {kinds: [apps/Deployment, apps/StatefulSet], operations: [CREATE]}
#   context: [{resource: pods, scope: Namespace}, {resource: nodes, scope: Cluster}]
#   parameters:
#     minZones: {type: integer, minimum: 0, default: 2, description: Fewest zones allowed}
#     minRegions: {type: integer, minimum: 0, default: 1, description: Fewest regions allowed}
#     minClusters: {type: integer, minimum: 0, default: 1, description: Fewest clusters allowed}
package parapet.fleet_spread

import data.parapet.lib.selectors
import data.parapet.lib.workloads

# Not a `companion` violation: by default that denies a CREATE until the companion exists, and the
# Pods cannot come first. The API server clears `status` on a CREATE, which tells it from the audit.
violation contains {"id": sprintf("too-few-%ss", [noun]), "message": message, "value": count(found)} if {
	input.main.status.observedGeneration > 0
	workloads.replicas(input.main) != 0
	some [noun, found, minimum] in [
		["zone", zones, input.parameters.minZones],
		["region", regions, input.parameters.minRegions],
		["cluster", clusters, input.parameters.minClusters],
	]
	count(found) < minimum
	message := sprintf(
		"runs in %s%s, at least %v required%s",
		[workloads.counted(count(found), noun), listed(found), minimum, not_counted],
	)
}

# Zone names such as Azure's "1" repeat across regions.
zones contains trim_prefix(concat("/", [place.region, place.zone]), "/") if {
	some place in places
	place.zone != ""
}

# Pods in no known region are still in some region, though maybe not another one.
regions := {"unknown"} if {
	count(places) > 0
	count(known_regions) == 0
} else := known_regions

known_regions contains place.region if {
	some place in places
	place.region != ""
}

clusters contains place.cluster if some place in places

places contains {"cluster": name, "region": region(labels, member), "zone": zone} if {
	some name, member in input.fleet.clusters
	node_labels := {node.metadata.name: labels_of(node) | some node in member.resources.nodes}
	some node_name in hosts(member)
	labels := object.get(node_labels, node_name, {})
	zone := object.get(labels, "topology.kubernetes.io/zone", "")
}

hosts(member) := {pod.spec.nodeName |
	some pod in member.resources.pods
	selectors.matches(input.main.spec.selector, labels_of(pod))
	pod.spec.nodeName != ""
	object.get(pod.metadata, "deletionTimestamp", null) == null
	phase := object.get(pod, ["status", "phase"], "")
	not phase in {"Succeeded", "Failed"}
}

labels_of(resource) := object.get(resource, ["metadata", "labels"], {})

region(labels, member) := name if {
	name := labels["topology.kubernetes.io/region"]
	name != ""
} else := member.cluster.region if {
	is_string(member.cluster.region)
} else := ""

listed(names) := sprintf(" (%s)", [concat(", ", sort(names))]) if count(names) > 0

else := ""

unreadable contains name if {
	some name, member in input.fleet.clusters
	not member.resources
}

default not_counted := ""

not_counted := sprintf("; not counted: %s could not be read", [concat(", ", sort(unreadable))]) if count(unreadable) > 0
