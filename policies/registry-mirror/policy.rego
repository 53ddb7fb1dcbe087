# METADATA
# title: Pulls through a mirror
# description: |
#   A mirror keeps Pods starting when a public registry is down or limits your pulls. This replaces an
#   image's host, after writing out Docker Hub's short names, and keeps its tag and digest. An image
#   that is already beneath one of the mirrors stays as it is. Mirror Pods are left alone.
# custom:
#   severity: low
#   remediation: name the image by its mirror
#   match: {kinds: [Pod], operations: [CREATE, UPDATE]}
#   parameters:
#     mirrors:
#       type: object
#       minProperties: 1
#       propertyNames: {pattern: "^(localhost|[a-z0-9-]+[.:][a-z0-9.:-]+)$"}
#       additionalProperties: {type: string, pattern: "^(localhost|[a-z0-9-]+[.:][a-z0-9.:-]+)(/[a-z0-9._-]+)*$"}
#       description: "Each registry's host, and what replaces it, such as {docker.io: reg.example/hub}"
#   mutate: {}
package parapet.registry_mirror

import data.parapet.lib.images
import data.parapet.lib.pods

patch contains images.replacement(entry, image) if {
	not pods.mirror
	some entry in images.entries
	entry.image != ""
	repository := images.repository(entry.image)
	not strings.any_prefix_match([entry.image, repository], mirrored)
	host := split(repository, "/")[0]
	image := concat("", [input.parameters.mirrors[host], trim_prefix(repository, host), images.version(entry.image)])
}

mirrored := [concat("", [mirror, "/"]) | some mirror in input.parameters.mirrors]
