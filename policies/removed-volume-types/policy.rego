# METADATA
# title: Uses no volume type that the upgrade removes
# description: |
#   The API still accepts volume types whose drivers have left Kubernetes, so nothing warns you
#   until a pod lands on an upgraded node and cannot mount. Types that are redirected to a CSI driver
#   keep working, and are not reported.
# custom:
#   severity: high
#   remediation: move the data to a CSI driver's volume
#   match: {kinds: [Pod, PersistentVolume]}
#   parameters:
#     kubernetesVersion:
#       type: string
#       pattern: '^v?1\.[0-9]+([.+-].*)?$'
#       default: "1.37"
#       description: The version that the cluster runs
#     targetVersion:
#       type: string
#       pattern: '^(v?1\.[0-9]+([.+-].*)?)?$'
#       default: ""
#       description: The version to be ready for. Empty means the next minor version
package parapet.removed_volume_types

import data.parapet.lib.upgrade

violation contains object.union(found, object.get(advice, source, {})) if {
	some index, volume in input.main.spec.volumes
	some source, _ in volume
	removals[source] <= upgrade.target_minor
	found := {
		"id": "removed",
		"message": sprintf(`volume "%s" is of type %s, which stops working in 1.%d`, [volume.name, source, removals[source]]),
		"path": sprintf("spec.volumes[%d].%s", [index, source]),
	}
}

violation contains {
	"id": "removed",
	"message": sprintf("type %s stops working in 1.%d", [source, minor]),
	"path": concat(".", ["spec", source]),
} if {
	input.main.kind == "PersistentVolume"
	some source, minor in removals
	input.main.spec[source]
	minor <= upgrade.target_minor
}

advice := {"gitRepo": {"remediation": "clone into an emptyDir from an init container"}}

# The first minor version in which each type does not work by default.
removals := {
	"cephfs": 31,
	"flocker": 25,
	"gitRepo": 33,
	"glusterfs": 26,
	"photonPersistentDisk": 16,
	"quobyte": 25,
	"rbd": 31,
	"scaleIO": 22,
	"storageos": 25,
}
