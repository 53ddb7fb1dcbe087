# METADATA
# title: Resources are in the intended units
# description: |
#   `memory: 512m` is half a byte, `memory: 512` is 512 bytes and `cpu: 500M` is 500 million cores.
#   The API server accepts them all; the pod then never starts, or is scheduled as if it needed nothing.
# custom:
#   severity: medium
#   remediation: write memory as in 512Mi, and cpu as in 500m
#   match: {kinds: [Pod]}
package parapet.resource_units

import data.parapet.lib.containers
import data.parapet.lib.quantities

violation contains containers.violation(entry, resource, text, sprintf(".resources.%s.%s", [section, resource])) if {
	some entry in containers.entries
	some section, amounts in object.filter(entry.spec.resources, ["requests", "limits"])

	# The usual spellings are confirmed without parsing.
	written := sprintf("%v %v", [object.get(amounts, "cpu", 1), object.get(amounts, "memory", "1Gi")])
	not regex.match(`^([0-9]{1,5}m|[0-9]{1,3}) [1-9][0-9]*[MG]i?$`, written)
	some resource, amount in amounts
	fault := implausible(resource, quantities.parse(amount))
	text := sprintf("has %s %s in its %s, which is %s", [resource, quantities.text(amount), section, fault])
}

implausible("cpu", amount) := "1000 cores or more" if amount[0] >= 1000

implausible("memory", amount) := "less than a megabyte" if {
	amount > quantities.zero
	amount[0] < 1000000
}
