# METADATA
# title: Does not tolerate control-plane taints
# description: >-
#   A pod on a control-plane node is one container escape away from etcd and the cluster's keys. A
#   toleration without a key tolerates those taints too.
# custom:
#   severity: medium
#   remediation: tolerate only the taints that the pod needs, by key
#   match: {kinds: [Pod]}
#   parameters:
#     taints:
#       type: array
#       items: {type: string}
#       default: [node-role.kubernetes.io/control-plane, node-role.kubernetes.io/master]
#       description: Keys of the NoSchedule taints that keep workloads off the control plane
package parapet.control_plane_tolerations

violation contains {"id": "tolerated", "message": message, "path": sprintf("spec.tolerations[%d]", [index])} if {
	is_array(input.main.spec.tolerations)
	some index, toleration in input.main.spec.tolerations
	object.get(toleration, "effect", "") in {"", "NoSchedule", null}
	message := concat(" ", ["the pod tolerates", _tolerated(object.get(toleration, "key", ""))])
}

# The API server accepts an empty key only with the operator Exists.
_tolerated(key) := "every taint" if {
	key in {"", null}
} else := key if {
	key in input.parameters.taints
}
