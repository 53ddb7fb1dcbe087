# METADATA
# title: Shares no namespaces with the node
# description: >-
#   A pod in the node's network, process or IPC namespace can watch and reach everything else there,
#   and NetworkPolicies do not hold it.
# custom:
#   severity: high
#   remediation: remove the field, and expose the pod through a Service if it must be reached
#   match: {kinds: [Pod]}
package parapet.pod_security_host_namespaces

violation contains {"id": "host-network", "message": "the pod uses the node's network", "path": "spec.hostNetwork"} if {
	input.main.spec.hostNetwork == true
}

violation contains {"id": "host-pid", "message": "the pod sees the node's processes", "path": "spec.hostPID"} if {
	input.main.spec.hostPID == true
}

violation contains {"id": "host-ipc", "message": "the pod shares the node's IPC namespace", "path": "spec.hostIPC"} if {
	input.main.spec.hostIPC == true
}
