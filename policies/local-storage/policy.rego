# METADATA
# title: Local storage may be discarded
# description: |
#   Data in an `emptyDir` or `hostPath` stays behind when a pod is evicted, so the cluster autoscaler
#   leaves its node alone, and `kubectl drain` stops at an `emptyDir` unless told otherwise. The
#   autoscaler's annotations record that the data may go. Memory-backed volumes, and pods that a
#   drain does not evict, are not asked.
# custom:
#   severity: low
#   remediation: list it in the annotation cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes, or use a claim
#   match: {kinds: [Pod]}
package parapet.local_storage

import data.parapet.lib.pods

violation contains {
	"id": "local-volume",
	"message": sprintf(`volume "%s" keeps data on the node`, [volume.name]),
	"path": sprintf("spec.volumes[%d]", [index]),
} if {
	some index, volume in input.main.spec.volumes
	on_disk(volume)
	not volume.name in disposable
	object.get(annotations, "cluster-autoscaler.kubernetes.io/safe-to-evict", "") != "true"
	pods.must_be_evicted
}

annotations := object.get(input.main, ["metadata", "annotations"], {})

# The autoscaler does not trim spaces either.
disposable := split(object.get(annotations, "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes", ""), ",")

on_disk(volume) if volume.hostPath

on_disk(volume) if object.get(volume.emptyDir, "medium", "") != "Memory"
