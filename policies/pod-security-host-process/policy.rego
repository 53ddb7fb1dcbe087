# METADATA
# title: Runs no Windows host processes
# description: >-
#   A HostProcess container is an ordinary process on its Windows node, with access to the files and
#   the network of the node.
# custom:
#   severity: critical
#   remediation: remove windowsOptions.hostProcess
#   match: {kinds: [Pod]}
package parapet.pod_security_host_process

import data.parapet.lib.pod_security

violation contains pod_security.violation(scope, "host-process", "runs as a Windows host process", suffix) if {
	some scope in pod_security.scopes
	scope.spec.securityContext.windowsOptions.hostProcess == true
	suffix := ".securityContext.windowsOptions.hostProcess"
}
