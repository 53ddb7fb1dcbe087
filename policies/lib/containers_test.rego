package parapet.lib.containers_test

import data.parapet.lib.containers

test_entries_cover_every_list if {
	spec := {
		"containers": [{"name": "app"}, {"name": "proxy"}],
		"initContainers": [{"name": "migrate"}],
		"ephemeralContainers": [{"name": "debug"}],
	}
	entries := containers.entries with input as {"main": {"spec": spec}}
	[entry.spec.name | some entry in entries] == ["migrate", "app", "proxy", "debug"]
}

test_violation_names_the_container_and_its_field if {
	entry := {"field": "initContainers", "index": 1, "spec": {"name": "migrate"}}
	containers.violation(entry, "old", "is old", ".image") == {
		"id": "old",
		"container": "migrate",
		"message": `container "migrate" is old`,
		"path": "spec.initContainers[1].image",
	}
}
