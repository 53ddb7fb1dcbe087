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

test_has_host if {
	every image in ["localhost/app", "reg.example/app", "reg:5000/app:1", "Registry/app"] {
		images.has_host(image)
	}
	every image in ["nginx:1.27", "localhost", "reg.example:5000", "team/app:1.2", "team/app.v2/x"] {
		not images.has_host(image)
	}
}

test_version if {
	every image, expected in {
		"reg.example:5000/app": "",
		"reg.example:5000/app:1": ":1",
		"app@sha256:0a": "@sha256:0a",
		"app:1@sha256:0a": ":1@sha256:0a",
	} {
		images.version(image) == expected
	}
}
