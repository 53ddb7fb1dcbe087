# METADATA
# title: Uses no persistent volumes
# description: |
#   A cluster that holds no state can be rebuilt or replaced at any time. Claims, generic ephemeral
#   volumes, a StatefulSet's claim templates and directly attached disks and shares all tie a pod to
#   provisioned storage.
# custom:
#   severity: medium
#   remediation: keep state in a service outside the cluster, and scratch data in an emptyDir
#   match: {kinds: [Pod]}
package parapet.no_persistent_volumes

violation contains {
	"id": "persistent-volume",
	"message": sprintf(`volume "%s" is persistent storage (%s)`, [volume.name, source]),
	"path": sprintf("spec.volumes[%d]", [index]),
} if {
	some index, volume in input.main.spec.volumes
	not volume.configMap
	not volume.emptyDir
	not volume.projected
	not volume.secret
	some source in (object.keys(volume) & persistent_sources)
}

persistent_sources := {
	"awsElasticBlockStore", "azureDisk", "azureFile", "cephfs", "cinder", "ephemeral", "fc", "flexVolume",
	"flocker", "gcePersistentDisk", "glusterfs", "iscsi", "nfs", "persistentVolumeClaim",
	"photonPersistentDisk", "portworxVolume", "quobyte", "rbd", "scaleIO", "storageos", "vsphereVolume",
}
