package parapet.lib.pods_test

import data.parapet.lib.pods

test_an_owner_is_not_always_a_controller if {
	owners := [{"kind": "ConfigMap"}, {"kind": "Job", "controller": false}, {"kind": "ReplicaSet", "controller": true}]
	pods.controller_kinds == {"ReplicaSet"} with input as {"main": {"metadata": {"ownerReferences": owners}}}
}

test_an_ordinary_pod_must_be_evicted if pods.must_be_evicted with input as {"main": {"status": {"phase": "Running"}}}

test_a_drain_passes_over_daemons_mirrors_and_finished_pods if {
	every pod in [
		{"metadata": {"ownerReferences": [{"kind": "DaemonSet", "controller": true}]}},
		{"metadata": {"labels": {"pod-template-generation": "1"}}},
		{"metadata": {"annotations": {"kubernetes.io/config.mirror": "0a"}}},
		{"status": {"phase": "Failed"}},
	] {
		not pods.must_be_evicted with input as {"main": pod}
	}
}
