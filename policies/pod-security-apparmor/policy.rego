# METADATA
# title: Keeps AppArmor on
# description: >-
#   On nodes with AppArmor, the runtime's profile blocks mounts and writes to sensitive parts of
#   /proc and /sys. A pod may swap it for a profile on the node, but not turn it off.
# custom:
#   severity: medium
#   remediation: remove the setting, or use the runtime's default or a localhost profile
#   match: {kinds: [Pod]}
package parapet.pod_security_apparmor

import data.parapet.lib.pod_security

_prefix := "container.apparmor.security.beta.kubernetes.io/"

violation contains pod_security.violation(scope, "unconfined", text, ".securityContext.appArmorProfile.type") if {
	some scope in pod_security.scopes
	profile := scope.spec.securityContext.appArmorProfile
	name := pod_security.unconfined_type(profile)
	text := sprintf(`has the AppArmor profile type "%s"`, [name])
}

violation contains {"id": "annotation", "container": container, "message": message, "path": path} if {
	is_object(input.main.metadata.annotations)
	some key, profile in input.main.metadata.annotations
	startswith(key, _prefix)
	not profile in {null, "", "runtime/default"}
	not startswith(profile, "localhost/")
	container := trim_prefix(key, _prefix)
	message := sprintf(`an annotation gives container "%s" the AppArmor profile "%s"`, [container, profile])
	path := sprintf(`metadata.annotations["%s"]`, [key])
}
