package parapet.lib.selectors_test

import data.parapet.lib.selectors

labels := {"app": "web", "tier": "front", "canary": ""}

requiring(key, operator, values) := {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}

test_empty_selects_everything if {
	selectors.matches({}, labels)
	selectors.matches({}, {})
}

test_null_selects_nothing if not selectors.matches(null, labels)

test_every_label_must_match if {
	selectors.matches({"matchLabels": {"app": "web"}}, labels)
	not selectors.matches({"matchLabels": {"app": "web", "tier": "back"}}, labels)
	not selectors.matches({"matchLabels": {"app": "web", "zone": ""}}, labels)
}

test_in if {
	selectors.matches(requiring("app", "In", ["api", "web"]), labels)
	not selectors.matches(requiring("app", "In", ["api"]), labels)
	not selectors.matches(requiring("zone", "In", [""]), labels)
}

test_not_in_selects_objects_without_the_label if {
	selectors.matches(requiring("zone", "NotIn", ["a"]), labels)
	selectors.matches(requiring("app", "NotIn", ["api"]), labels)
	not selectors.matches(requiring("app", "NotIn", ["web"]), labels)
}

test_an_empty_value_exists if {
	selectors.matches(requiring("canary", "Exists", []), labels)
	not selectors.matches(requiring("canary", "DoesNotExist", []), labels)
	selectors.matches(requiring("zone", "DoesNotExist", []), labels)
	not selectors.matches(requiring("zone", "Exists", []), labels)
}

test_unknown_operator_selects_nothing if not selectors.matches(requiring("app", "Is", ["web"]), labels)

test_labels_and_expressions_both_apply if {
	selector := object.union({"matchLabels": {"app": "web"}}, requiring("tier", "In", ["back"]))
	not selectors.matches(selector, labels)
}
