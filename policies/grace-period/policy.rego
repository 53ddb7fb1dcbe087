# METADATA
# title: Shuts down in bounded time
# description: |
#   A drain waits out each pod's grace period, node after node. Past its own time limit the
#   upgrade either fails or kills the pod anyway.
# custom:
#   severity: low
#   remediation: shorten it, and hand over long work instead of finishing it
#   match: {kinds: [Pod]}
#   parameters:
#     maximumSeconds: {type: integer, minimum: 0, default: 600, description: Longest grace period allowed}
package parapet.grace_period

import data.parapet.lib.pods

violation contains {
	"id": "too-long",
	"message": sprintf("grace period of %v seconds, at most %v allowed", [seconds, input.parameters.maximumSeconds]),
	"path": "spec.terminationGracePeriodSeconds",
	"value": seconds,
} if {
	seconds := object.get(input.main.spec, "terminationGracePeriodSeconds", 30)
	seconds > input.parameters.maximumSeconds
	pods.must_be_evicted
}
