# METADATA
# title: Binds no ports of the node
# description: >-
#   A host port opens the pod on the node's own addresses, outside any Service, and can take traffic
#   that was meant for the node.
# custom:
#   severity: medium
#   remediation: remove hostPort and use a Service
#   match: {kinds: [Pod]}
package parapet.pod_security_host_ports

import data.parapet.lib.containers

violation contains containers.violation(entry, "host-port", text, suffix) if {
	some entry in containers.entries
	is_array(entry.spec.ports)
	some index, port in entry.spec.ports
	is_number(port.hostPort)
	port.hostPort != 0
	text := sprintf("binds port %d of the node", [port.hostPort])
	suffix := sprintf(".ports[%d].hostPort", [index])
}
