# METADATA
# title: Pod Security
# description: What the Pod Security Standards' controls share, such as their version and their waivers.
package parapet.lib.pod_security

import data.parapet.lib.containers

# METADATA
# description: The minor version of the standards in force, from the `kubernetesVersion` parameter.
minor := to_number(trim_prefix(object.get(input, ["parameters", "kubernetesVersion"], "1.37"), "1."))

# METADATA
# description: Whether the Linux-only controls are waived, as they are for Windows pods from 1.25.
windows_waiver if {
	input.main.spec.os.name == "windows"
	minor >= 25
}

# METADATA
# description: Whether the controls on root are waived, as they are in a user namespace from 1.35.
user_namespace_waiver if {
	input.main.spec.hostUsers == false
	minor >= 35
}

# METADATA
# description: Everything whose `spec` can hold a securityContext, which is the pod and each container entry.
scopes := array.concat([{"spec": input.main.spec}], containers.entries)

# METADATA
# description: Like `containers.violation`, for any of `scopes`.
violation(scope, id, text, suffix) := containers.violation(scope, id, text, suffix) if {
	scope.field
} else := {
	"id": id,
	"message": concat(" ", ["the pod", text]),
	"path": concat("", ["spec", suffix]),
}

# METADATA
# description: The type of a seccomp or AppArmor profile, if it is not one that confines the container.
unconfined_type(profile) := name if {
	is_object(profile)
	name := object.get(profile, "type", "")
	not name in {"RuntimeDefault", "Localhost"}
}
