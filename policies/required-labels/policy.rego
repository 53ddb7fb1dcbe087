# METADATA
# title: Has the required labels
# description: |
#   Billing, routing of alerts and clean-up jobs miss whatever lacks the labels that they select
#   on. The object's own labels are judged, not its pods'. Narrow the kinds in the PolicyBinding's match.
# custom:
#   severity: low
#   remediation: add it
#   match: {kinds: [Namespace, Service, apps/Deployment, apps/StatefulSet, apps/DaemonSet, batch/CronJob]}
#   parameters:
#     labels:
#       type: array
#       minItems: 1
#       items: {type: string}
#       description: Labels that must all be present and not empty
#     patterns:
#       type: object
#       additionalProperties: {type: string}
#       default: {}
#       description: For any label, a regular expression that its whole value must match if it is set
package parapet.required_labels

violation contains {"id": "missing", "message": sprintf("no %s label", [key]), "path": path(key)} if {
	some key in input.parameters.labels
	object.get(input.main, ["metadata", "labels", key], "") == ""
}

violation contains {
	"id": "mismatch",
	"message": sprintf(`label %s is "%s", which does not match %s`, [key, value, pattern]),
	"path": path(key),
	"value": concat("=", [key, value]),
	"remediation": "change its value",
} if {
	some key, pattern in input.parameters.patterns
	value := input.main.metadata.labels[key]
	value != ""
	not regex.match(concat("", ["^(?:", pattern, ")$"]), value)
}

path(key) := sprintf(`metadata.labels["%s"]`, [key])
