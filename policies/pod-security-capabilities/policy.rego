# METADATA
# title: Adds no dangerous capabilities
# description: >-
#   Capabilities such as SYS_ADMIN, NET_ADMIN and NET_RAW let a container change the kernel or forge
#   traffic. Only those that container runtimes grant anyway, less NET_RAW, may be added.
# custom:
#   severity: high
#   remediation: remove it from capabilities.add
#   match: {kinds: [Pod]}
package parapet.pod_security_capabilities

import data.parapet.lib.containers

_allowed := {
	"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
	"NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
}

violation contains containers.violation(entry, "added", text, suffix) if {
	some entry in containers.entries
	is_array(entry.spec.securityContext.capabilities.add)
	some index, capability in entry.spec.securityContext.capabilities.add
	not capability in _allowed
	text := sprintf("adds capability %s", [capability])
	suffix := sprintf(".securityContext.capabilities.add[%d]", [index])
}
