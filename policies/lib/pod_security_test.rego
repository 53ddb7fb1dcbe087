package parapet.lib.pod_security_test

import data.parapet.lib.pod_security

_input(version, spec) := {"parameters": {"kubernetesVersion": version}, "main": {"spec": spec}}

test_minor_is_a_number if {
	pod_security.minor == 9 with input as _input("1.9", {})
}

test_minor_is_the_newest_without_parameters if {
	pod_security.minor == 37 with input as {}
}

test_windows_is_waived_from_1_25 if {
	spec := {"os": {"name": "windows"}}
	pod_security.windows_waiver with input as _input("1.25", spec)
	not pod_security.windows_waiver with input as _input("1.24", spec)
}

test_user_namespaces_are_waived_from_1_35 if {
	pod_security.user_namespace_waiver with input as _input("1.35", {"hostUsers": false})
	not pod_security.user_namespace_waiver with input as _input("1.34", {"hostUsers": false})
	not pod_security.user_namespace_waiver with input as _input("1.35", {})
}

test_violations_name_their_scope if {
	scopes := pod_security.scopes with input as _input("1.37", {"containers": [{"name": "app"}]})
	[pod_security.violation(scope, "id", "is odd", ".x") | some scope in scopes] == [
		{"id": "id", "message": "the pod is odd", "path": "spec.x"},
		{"id": "id", "container": "app", "message": `container "app" is odd`, "path": "spec.containers[0].x"},
	]
}

test_only_unconfined_profiles_have_an_unconfined_type if {
	pod_security.unconfined_type({"type": "Unconfined"}) == "Unconfined"
	pod_security.unconfined_type({}) == ""
	not pod_security.unconfined_type({"type": "Localhost"})
	not pod_security.unconfined_type(null)
}
