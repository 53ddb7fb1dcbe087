package parapet.fleet_spread_test

import data.parapet.fleet_spread

# Every cluster calls its node "n", so a name must not be looked up in another cluster.
member(cluster, topology) := {"cluster": cluster, "resources": {
	"nodes": [{"metadata": {"name": "n", "labels": labels}}],
	"pods": [{"metadata": {"labels": {"app": "web"}}, "spec": {"nodeName": "n"}}],
}} if {
	labels := {concat("/", ["topology.kubernetes.io", key]): value | some key, value in topology}
}

east := member({}, {"region": "east", "zone": "1"})

messages(clusters, parameters) := {found.message | some found in violations} if {
	violations := fleet_spread.violation with input as {
		"main": {"spec": {"selector": {"matchLabels": {"app": "web"}}}, "status": {"observedGeneration": 1}},
		"parameters": object.union({"minZones": 2, "minRegions": 1, "minClusters": 1}, parameters),
		"fleet": {"clusters": clusters},
	}
}

test_zones_add_up_across_clusters if {
	messages({"a": east, "b": member({}, {"region": "east", "zone": "2"})}, {"minClusters": 2}) == set()
}

test_a_shared_zone_counts_once if {
	messages({"a": east, "b": east}, {"minClusters": 2}) == {"runs in 1 zone (east/1), at least 2 required"}
}

test_the_region_falls_back_to_that_of_the_cluster if {
	messages({"a": east, "b": member({"region": "west"}, {"zone": "1"})}, {"minRegions": 2}) == set()
}

test_the_region_of_the_node_comes_first if {
	clusters := {"a": east, "b": member({"region": "west"}, {"region": "east", "zone": "2"})}
	messages(clusters, {"minRegions": 2}) == {"runs in 1 region (east), at least 2 required"}
}

test_unknown_regions_count_as_one if {
	clusters := {"a": member({}, {"zone": "1"}), "b": member({"region": null}, {"zone": "2"})}
	messages(clusters, {}) == set()
	messages(clusters, {"minRegions": 2}) == {"runs in 1 region (unknown), at least 2 required"}
}

test_a_cluster_without_the_app_does_not_count if {
	clusters := {"a": east, "b": object.union(east, {"resources": {"pods": []}})}
	messages(clusters, {"minZones": 1, "minClusters": 2}) == {"runs in 1 cluster (a), at least 2 required"}
}

test_unreadable_clusters_are_named if {
	down := {"cluster": {"region": "west"}, "error": "timed out"}
	clusters := {"a": east, "b": down, "c": down}
	messages(clusters, {}) == {"runs in 1 zone (east/1), at least 2 required; not counted: b, c could not be read"}
	messages(clusters, {"minZones": 1}) == set()
}
