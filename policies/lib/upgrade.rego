# METADATA
# title: Upgrade target
# description: For policies with the parameters `kubernetesVersion` and `targetVersion`.
package parapet.lib.upgrade

# METADATA
# description: The minor version being upgraded to, by default the one after the cluster's.
target_minor := _minor(input.parameters.targetVersion) if {
	input.parameters.targetVersion != ""
} else := _minor(input.parameters.kubernetesVersion) + 1

# Anything but a version makes `to_number` fail, and the result is an error.
_minor(version) := to_number(regex.replace(concat("", ["=", version]), `^=v?1\.([0-9]+)([.+-].*)?$`, "$1"))
