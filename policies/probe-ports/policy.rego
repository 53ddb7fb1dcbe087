# METADATA
# title: Probes name ports that exist
# description: |
#   A probe that names a port its own container does not declare is accepted by the API server, and
#   then can never run: the pod stays unready, or goes unchecked.
# custom:
#   severity: medium
#   remediation: declare a port of that name on the container, or use the number
#   match: {kinds: [Pod]}
package parapet.probe_ports

import data.parapet.lib.containers

violation contains containers.violation(entry, "unknown-port", text, suffix) if {
	some entry in containers.entries
	some kind, probe in object.filter(entry.spec, ["startupProbe", "readinessProbe", "livenessProbe"])
	some handler, action in object.filter(probe, ["httpGet", "tcpSocket"])
	is_string(action.port)
	[port | some port in entry.spec.ports; port.name == action.port] == []
	text := sprintf(`has no port "%s" for its %s`, [action.port, kind])
	suffix := sprintf(".%s.%s.port", [kind, handler])
}
