# METADATA
# title: Uses only volumes that the cluster manages
# description: >-
#   Inline volumes such as nfs, iscsi and hostPath let a pod's author choose which storage the node
#   attaches. Behind a PersistentVolumeClaim, an administrator chooses.
# custom:
#   severity: medium
#   remediation: >-
#     use a PersistentVolumeClaim, or a configMap, csi, downwardAPI, emptyDir, ephemeral, image,
#     projected or secret volume
#   match: {kinds: [Pod]}
package parapet.pod_security_volume_types

_allowed_fields := {
	"name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral",
	"image", "persistentVolumeClaim", "projected", "secret",
}

violation contains {"id": "restricted-type", "message": message, "path": path} if {
	is_array(input.main.spec.volumes)
	some index, volume in input.main.spec.volumes
	some field, source in volume
	not field in _allowed_fields
	source != null
	message := sprintf(`volume "%s" is of type %s`, [volume.name, field])
	path := sprintf("spec.volumes[%d].%s", [index, field])
}
