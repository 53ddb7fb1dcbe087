# METADATA
# title: Runs no privileged containers
# description: >-
#   A privileged container has every capability and every device of its node, so whoever controls it
#   controls the node.
# custom:
#   severity: critical
#   remediation: remove securityContext.privileged and add only the capabilities it needs
#   match: {kinds: [Pod]}
package parapet.pod_security_privileged

import data.parapet.lib.containers

violation contains containers.violation(entry, "privileged", "is privileged", ".securityContext.privileged") if {
	some entry in containers.entries
	entry.spec.securityContext.privileged == true
}
