# METADATA
# title: Sets only safe sysctls
# description: >-
#   Most kernel parameters affect the other pods on the node. Only those known to stay inside the
#   pod are allowed, and that list grows with the version.
# custom:
#   severity: medium
#   remediation: remove it, or have it set on the nodes
#   match: {kinds: [Pod]}
#   parameters:
#     kubernetesVersion:
#       type: string
#       pattern: '^1\.[0-9]+$'
#       default: "1.37"
#       description: Version of the Pod Security Standards to apply
package parapet.pod_security_sysctls

import data.parapet.lib.pod_security

# The minor version from which each sysctl counts as safe.
_safe_since := {
	"kernel.shm_rmid_forced": 0,
	"net.ipv4.ip_local_port_range": 0,
	"net.ipv4.ip_unprivileged_port_start": 0,
	"net.ipv4.ping_group_range": 0,
	"net.ipv4.tcp_syncookies": 0,
	"net.ipv4.ip_local_reserved_ports": 27,
	"net.ipv4.tcp_fin_timeout": 29,
	"net.ipv4.tcp_keepalive_intvl": 29,
	"net.ipv4.tcp_keepalive_probes": 29,
	"net.ipv4.tcp_keepalive_time": 29,
	"net.ipv4.tcp_rmem": 32,
	"net.ipv4.tcp_wmem": 32,
	"net.ipv4.tcp_notsent_lowat": 37,
	"net.ipv4.tcp_slow_start_after_idle": 37,
}

violation contains {"id": "unsafe", "message": message, "path": path} if {
	is_array(input.main.spec.securityContext.sysctls)
	some index, sysctl in input.main.spec.securityContext.sysctls
	not _safe(sysctl)
	message := sprintf("the pod sets the unsafe sysctl %s", [sysctl.name])
	path := sprintf("spec.securityContext.sysctls[%d].name", [index])
}

_safe(sysctl) if _safe_since[sysctl.name] <= pod_security.minor
