package parapet.lib.workloads_test

import data.parapet.lib.workloads

fewest(spec, autoscaler_specs) := result if {
	workload := {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}
	target := {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}
	autoscalers := [{"spec": object.union(target, each)} | some each in autoscaler_specs]
	result := workloads.fewest_replicas(workload) with input.context.resources.horizontalpodautoscalers as autoscalers
}

test_own_count_without_an_autoscaler if {
	fewest({}, []) == 1
	fewest({"replicas": 3}, []) == 3
}

test_the_lowest_autoscaler_decides if {
	fewest({}, [{"minReplicas": 4}]) == 4
	fewest({"replicas": 5}, [{"minReplicas": 4}, {}]) == 1
	fewest({"replicas": 5}, [{"minReplicas": 0}]) == 1
}

test_zero_switches_the_autoscaler_off if fewest({"replicas": 0}, [{"minReplicas": 4}]) == 0

test_an_autoscaler_of_something_else_is_ignored if {
	every target in [{"name": "api"}, {"kind": "StatefulSet"}, {"apiVersion": "example.com/v1"}] {
		fewest({}, [{"minReplicas": 4, "scaleTargetRef": target}]) == 1
	}
}

test_group if {
	workloads.group("apps/v1") == "apps"
	workloads.group("v1") == ""
}

test_percent if {
	workloads.percent("25%") == 25
	workloads.percent("00%") == 0
	every value in [25, "25", "%", "-1%", "2.5%"] {
		not workloads.percent(value)
	}
}
