# METADATA
# title: Short image names get a registry
# description: |
#   An image with no host comes from wherever the node's runtime looks, usually Docker Hub. This puts
#   your registry in front of the name as written, so `nginx` becomes `REGISTRY/nginx`. For a cache of
#   Docker Hub, which wants `library/nginx`, use `registry-mirror`. Mirror Pods are left alone.
# custom:
#   severity: low
#   remediation: write the registry's host in the image's name
#   match: {kinds: [Pod], operations: [CREATE, UPDATE]}
#   parameters:
#     registry:
#       type: string
#       pattern: "^(localhost|[a-z0-9-]+[.:][a-z0-9.:-]+)(/[a-z0-9._-]+)*$"
#       description: A host, with a path if need be, such as reg.example/team
#   mutate: {}
package parapet.default_registry

import data.parapet.lib.images
import data.parapet.lib.pods

patch contains images.replacement(entry, concat("/", [input.parameters.registry, entry.image])) if {
	not pods.mirror
	some entry in images.entries
	entry.image != ""
	not images.has_host(entry.image)
}
