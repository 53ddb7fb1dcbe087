# METADATA
# title: Pods have a controller
# description: |
#   Nothing recreates a bare Pod when its node goes, and `kubectl drain` stops at one. Mirror Pods and
#   finished Pods are fine. Only creation is judged, so controllers can still orphan or release their
#   Pods; the audit reports those.
# custom:
#   severity: medium
#   remediation: run it from a Deployment or a Job
#   match: {kinds: [Pod], operations: [CREATE]}
#   parameters:
#     allowRunOnce:
#       type: boolean
#       default: false
#       description: Allow Pods with restartPolicy Never or OnFailure, such as Helm tests
package parapet.no_bare_pods

import data.parapet.lib.pods

violation contains {"id": "bare", "message": "no controller manages this Pod", "path": "metadata.ownerReferences"} if {
	count(pods.controller_kinds) == 0
	not pods.mirror
	not pods.finished
	not excused
}

excused if {
	input.parameters.allowRunOnce
	pods.runs_once
}
