# METADATA
# title: Does not opt out of eviction
# description: |
#   One annotation keeps the cluster autoscaler or Karpenter from replacing a node for as long as
#   the pod runs, which leaves old nodes behind in an upgrade.
# custom:
#   severity: medium
#   remediation: remove it and pace evictions with a PodDisruptionBudget
#   match: {kinds: [Pod]}
#   parameters:
#     allowRunOnce:
#       type: boolean
#       default: false
#       description: Allow it on Jobs and other pods that end by themselves
package parapet.eviction_opt_outs

import data.parapet.lib.pods

violation contains {
	"id": "opts-out",
	"message": sprintf("annotation %s is %s, which pins the node", [key, value]),
	"path": sprintf(`metadata.annotations["%s"]`, [key]),
} if {
	some key, value in opt_outs
	input.main.metadata.annotations[key] == value
	honoured(key)
	not excused
}

opt_outs := {
	"cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
	"karpenter.sh/do-not-disrupt": "true",
	"karpenter.sh/do-not-evict": "true",
}

honoured(_) if pods.must_be_evicted

# Karpenter honours its annotation even on a pod that it would not evict.
honoured(key) if {
	startswith(key, "karpenter.sh/")
	not pods.finished
}

excused if {
	input.parameters.allowRunOnce
	pods.runs_once
}
