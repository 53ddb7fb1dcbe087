# METADATA
# title: Schedules by current node labels
# description: |
#   New nodes may lack the deprecated labels, and then a pod that requires one stays Pending. Node
#   affinity that also mentions the successor, to suit old and new nodes alike, is accepted.
# custom:
#   severity: medium
#   remediation: use the label's successor
#   match: {kinds: [Pod]}
package parapet.deprecated_node_labels

violation contains {
	"id": "deprecated",
	"message": sprintf("node label %s is deprecated", [use.key]),
	"path": use.path,
	"remediation": concat(" ", ["use", successors[use.key]]),
} if {
	some use in uses
	successors[use.key]
}

successors := {
	"beta.kubernetes.io/arch": "kubernetes.io/arch",
	"beta.kubernetes.io/instance-type": "node.kubernetes.io/instance-type",
	"beta.kubernetes.io/os": "kubernetes.io/os",
	"failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
	"failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
	"node-role.kubernetes.io/master": "node-role.kubernetes.io/control-plane",
}

required := "requiredDuringSchedulingIgnoredDuringExecution"

preferred := "preferredDuringSchedulingIgnoredDuringExecution"

uses contains {"key": key, "path": sprintf(`spec.nodeSelector["%s"]`, [key])} if {
	some key, _ in input.main.spec.nodeSelector
}

uses contains {"key": spread.topologyKey, "path": path} if {
	some index, spread in input.main.spec.topologySpreadConstraints
	path := sprintf("spec.topologySpreadConstraints[%d].topologyKey", [index])
}

uses contains {"key": term.topologyKey, "path": sprintf("spec.affinity.%s.%s[%d]", [kind, strength, index])} if {
	some kind in ["podAffinity", "podAntiAffinity"]
	some strength in [required, preferred]
	some index, item in input.main.spec.affinity[kind][strength]
	term := object.get(item, "podAffinityTerm", item)
}

uses contains use if {
	some use in node_affinity_uses
	successor := successors[use.key]
	[other | some other in node_affinity_uses; other.key == successor] == []
}

node_affinity_uses contains {"key": expression.key, "path": path} if {
	some index, term in input.main.spec.affinity.nodeAffinity[required].nodeSelectorTerms
	path := sprintf("spec.affinity.nodeAffinity.%s.nodeSelectorTerms[%d]", [required, index])
	some expression in term.matchExpressions
}

node_affinity_uses contains {"key": expression.key, "path": path} if {
	some index, term in input.main.spec.affinity.nodeAffinity[preferred]
	path := sprintf("spec.affinity.nodeAffinity.%s[%d]", [preferred, index])
	some expression in term.preference.matchExpressions
}
