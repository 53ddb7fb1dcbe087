# METADATA
# title: RBAC
# description: |
#   The permissions of a Role or ClusterRole and the subjects of a binding, one at a time, so that
#   each added permission or subject is a violation of its own and their order does not matter.
package parapet.lib.rbac

# METADATA
# description: |
#   The rules that the role's author answers for. That is none in an aggregated ClusterRole, where
#   a controller copies them from roles that are judged themselves, and none in Kubernetes' own roles.
# scope: document
default rules := []

rules := input.main.rules if {
	is_array(input.main.rules)
	not _aggregated
	not _bootstrap
}

_aggregated if {
	input.main.kind == "ClusterRole"
	is_object(input.main.aggregationRule)
}

# Anyone can write the label, so the role must also be one that a tenant cannot create.
_bootstrap if {
	input.main.metadata.labels["kubernetes.io/bootstrapping"] == "rbac-defaults"
	_reserved_name
	_reserved_place
}

_reserved_name if startswith(input.main.metadata.name, "system:")

_reserved_name if input.main.metadata.name == "cluster-admin"

_reserved_place if input.main.kind == "ClusterRole"

_reserved_place if input.main.metadata.namespace in {"kube-public", "kube-system"}

# METADATA
# description: The list in a rule's `field`, which is empty if the field is absent or null.
items(rule, field) := rule[field] if {
	is_array(rule[field])
} else := []

# METADATA
# description: The object names that a rule is confined to, or `[""]` if it covers every object.
names(rule) := rule.resourceNames if {
	is_string(rule.resourceNames[0])
} else := [""]

# METADATA
# description: |
#   Which of `permissions`, each a `group`, `resources` and `verbs`, the role gives, by name or by
#   wildcard. A grant has the `index` of its rule, a `verb`, a `resource` and one of the rule's `names`.
grants(permissions) := [{"index": index, "verb": verb, "resource": resource, "name": name} |
	some index, rule in rules
	some permission in permissions
	_covers(items(rule, "apiGroups"), permission.group)
	some resource in permission.resources
	_covers(items(rule, "resources"), resource)
	some verb in permission.verbs
	_covers(items(rule, "verbs"), verb)
	some name in names(rule)
]

_covers(listed, wanted) if wanted in listed

_covers(listed, _) if "*" in listed

# RBAC reads `*/exec` as a wildcard, but not `pods/*`.
_covers(listed, wanted) if {
	contains(wanted, "/")
	concat("/", ["*", split(wanted, "/")[1]]) in listed
}

# METADATA
# description: A violation about one grant.
violation(grant, id) := {
	"id": id,
	"message": sprintf("allows %s on %s%s", [grant.verb, grant.resource, _named(grant.name)]),
	"path": sprintf("rules[%d]", [grant.index]),
}

_named(name) := "" if {
	name == ""
} else := sprintf(` named "%s"`, [name])

# METADATA
# description: The role that a binding refers to, as `ClusterRole/name` or `Role/namespace/name`.
role := concat("/", ["Role", input.subject.namespace, input.main.roleRef.name]) if {
	input.main.roleRef.kind == "Role"
} else := concat("/", ["ClusterRole", input.main.roleRef.name])

# METADATA
# description: |
#   A binding's subjects, each with its `index` and an `id` such as `User/ada`, `Group/ops` or
#   `ServiceAccount/namespace/name`.
subjects := [{"index": index, "id": _subject_id(subject)} |
	is_array(input.main.subjects)
	some index, subject in input.main.subjects
]

_subject_id(subject) := concat("/", ["ServiceAccount", _namespace(subject), subject.name]) if {
	subject.kind == "ServiceAccount"
} else := concat("/", ["ServiceAccount", parts[2], parts[3]]) if {
	# The user name under which a ServiceAccount authenticates.
	subject.kind == "User"
	startswith(subject.name, "system:serviceaccount:")
	parts := split(subject.name, ":")
	count(parts) == 4
} else := concat("/", [subject.kind, subject.name])

_namespace(subject) := subject.namespace if {
	is_string(subject.namespace)
	subject.namespace != ""
} else := object.get(input.subject, "namespace", "")

# METADATA
# description: A violation about one of `subjects`.
subject_violation(subject, id) := {
	"id": id,
	"message": sprintf("gives %s to %s", [role, subject.id]),
	"path": sprintf("subjects[%d]", [subject.index]),
}
