# METADATA
# title: Gets spread over zones
# description: |
#   Replicas that share a zone fail together. This gives the Pods of Deployments, ReplicaSets,
#   ReplicationControllers and StatefulSets spread constraints that select their siblings, unless they
#   have a constraint, an affinity to other Pods or a node of their own. The workload is not changed,
#   so `zone-spread`, which reads the workload, still reports it.
# custom:
#   severity: low
#   remediation: add a topologySpreadConstraint whose labelSelector matches these pods
#   match: {kinds: [Pod]}
#   parameters:
#     topologyKeys:
#       type: array
#       minItems: 1
#       uniqueItems: true
#       items: {type: string, minLength: 1}
#       default: [topology.kubernetes.io/zone, kubernetes.io/hostname]
#       description: >-
#         Node labels, each of which gets a constraint. Nodes are among them because any constraint
#         turns off the scheduler's own spreading over nodes
#     maxSkew:
#       type: integer
#       minimum: 1
#       default: 1
#       description: How many more Pods one zone or node may have than another
#     whenUnsatisfiable:
#       type: string
#       enum: [ScheduleAnyway, DoNotSchedule]
#       default: ScheduleAnyway
#       description: With DoNotSchedule, a Pod waits rather than add to the skew
#   mutate: {}
package parapet.default_zone_spread

import data.parapet.lib.pods

patch contains {"op": "add", "path": "/spec/topologySpreadConstraints", "value": constraints} if {
	some kind in pods.controller_kinds
	kind in {"ReplicaSet", "ReplicationController", "StatefulSet"}
	not placed
	shared_labels != {}
}

placed if input.main.spec.topologySpreadConstraints[0]

placed if input.main.spec.nodeName != ""

placed if {
	some field in ["podAffinity", "podAntiAffinity"]
	some terms in input.main.spec.affinity[field]
	terms[0]
}

# `pod-template-hash` stays, so that a rollout spreads the new Pods without regard to the old ones.
shared_labels := object.remove(object.get(input.main.metadata, "labels", {}), [
	"apps.kubernetes.io/pod-index",
	"controller-revision-hash",
	"statefulset.kubernetes.io/pod-name",
])

constraints := [constraint |
	some key in input.parameters.topologyKeys
	constraint := {
		"topologyKey": key,
		"maxSkew": input.parameters.maxSkew,
		"whenUnsatisfiable": input.parameters.whenUnsatisfiable,
		"labelSelector": {"matchLabels": shared_labels},
	}
]
