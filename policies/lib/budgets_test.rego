package parapet.lib.budgets_test

import data.parapet.lib.budgets

test_max_unavailable_rounds_up if {
	budgets.allows_eviction({"spec": {"maxUnavailable": "1%"}}, 2)
	budgets.allows_eviction({"spec": {"maxUnavailable": 1}}, 1)
	not budgets.allows_eviction({"spec": {"maxUnavailable": "0%"}}, 9)
	not budgets.allows_eviction({"spec": {"maxUnavailable": 0}}, 9)
}

test_min_available_rounds_up if {
	budgets.allows_eviction({"spec": {"minAvailable": "80%"}}, 5)
	not budgets.allows_eviction({"spec": {"minAvailable": "80%"}}, 4)
	budgets.allows_eviction({"spec": {"minAvailable": 2}}, 3)
	not budgets.allows_eviction({"spec": {"minAvailable": 2}}, 2)
}

test_no_readable_limit_allows_nothing if {
	not budgets.allows_eviction({"spec": {}}, 3)
	not budgets.allows_eviction({"spec": {"maxUnavailable": "one"}}, 3)
}

test_the_empty_selector_depends_on_the_version if {
	budgets.selects({"apiVersion": "policy/v1", "spec": {"selector": {}}}, {})
	not budgets.selects({"apiVersion": "policy/v1beta1", "spec": {"selector": {}}}, {})
	not budgets.selects({"apiVersion": "policy/v1", "spec": {}}, {})
}
