package parapet.lib.images_test

import data.parapet.lib.images

test_repository if {
	every image, expected in {
		"nginx": "docker.io/library/nginx",
		"nginx:1.27@sha256:0a": "docker.io/library/nginx",
		"docker.io/nginx:1.27": "docker.io/library/nginx",
		"index.docker.io/nginx": "docker.io/library/nginx",
		"team/app@sha256:0a": "docker.io/team/app",
		"localhost/app": "localhost/app",
		"Registry/app": "registry/app",
		"reg.example:5000": "docker.io/library/reg.example",
		"reg.example:5000/app": "reg.example:5000/app",
		"reg.example:5000/team/app:1@sha256:0a": "reg.example:5000/team/app",
		"[::1]:5000/app:1": "[::1]:5000/app",
	} {
		images.repository(image) == expected
	}
}

test_entries_cover_containers_and_image_volumes if {
	spec := {
		"initContainers": [{"name": "unset"}],
		"containers": [{"name": "app", "image": "app:1"}],
		"volumes": [{"name": "tmp", "emptyDir": {}}, {"name": "model", "image": {"reference": "model:1"}}],
	}
	entries := images.entries with input as {"main": {"spec": spec}}
	[entry.image | some entry in entries] == ["", "app:1", "model:1"]
}
