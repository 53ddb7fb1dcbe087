# METADATA
# title: Mounts no paths of the node
# description: >-
#   A hostPath volume can expose the kubelet's credentials and the data of other pods, and a
#   writable one can take over the node.
# custom:
#   severity: high
#   remediation: use an emptyDir, a ConfigMap or a PersistentVolumeClaim
#   match: {kinds: [Pod]}
package parapet.pod_security_host_path

violation contains {"id": "host-path", "message": message, "path": path, "value": host_path} if {
	is_array(input.main.spec.volumes)
	some index, volume in input.main.spec.volumes
	is_object(volume.hostPath)
	host_path := object.get(volume.hostPath, "path", "")
	message := sprintf(`volume "%s" mounts "%s" from the node`, [volume.name, host_path])
	path := sprintf("spec.volumes[%d].hostPath", [index])
}
