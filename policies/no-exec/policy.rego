# METADATA
# title: No shells in running pods
# description: |
#   `kubectl exec`, `attach` and `cp` reach a pod's secrets and data, and what is done there is in no
#   audit log. Backup tools and operators that use exec need a place in `allowedGroups`, or an
#   exclusion in the PolicyBinding.
# custom:
#   severity: high
#   remediation: use logs and metrics, or ask for an exception
#   match: {kinds: [Pod], subresources: [exec, attach, portforward]}
#   parameters:
#     allowPortForward: {type: boolean, default: true, description: Allow kubectl port-forward}
#     allowedGroups: {type: array, items: {type: string}, default: [], description: Groups whose members may connect}
package parapet.no_exec

violation contains {"id": action, "message": sprintf("%s is not allowed on this Pod", [action])} if {
	action := input.request.subResource
	action in {"exec", "attach", "portforward"}
	not allowed
}

allowed if {
	input.request.subResource == "portforward"
	input.parameters.allowPortForward
}

allowed if {
	some group in input.request.userInfo.groups
	group in input.parameters.allowedGroups
}
