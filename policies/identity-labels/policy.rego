# METADATA
# title: Pods say which application they are
# description: |
#   Pod names change with every rollout. Logs, metrics and costs can be grouped by application only
#   through a label on the pods themselves.
# custom:
#   severity: low
#   remediation: add one with the application's name
#   match: {kinds: [Pod]}
#   parameters:
#     labels:
#       type: array
#       minItems: 1
#       items: {type: string}
#       default: [app.kubernetes.io/name, app, k8s-app]
#       description: Labels, any one of which will do
package parapet.identity_labels

import data.parapet.lib.pods

violation contains {"id": "missing", "message": message, "path": "metadata.labels"} if {
	not identified
	not pods.mirror
	message := sprintf("pods have no %s label", [concat(" or ", input.parameters.labels)])
}

identified if {
	some key in input.parameters.labels
	input.main.metadata.labels[key] != ""
}
