# METADATA
# title: Pulls from allowed registries
# description: |
#   Images from elsewhere bypass your scanning and signing, and can vanish or be rate-limited. Names
#   are compared by whole segments after Docker Hub's short forms are written out, so
#   `reg.example/team` does not allow `reg.example/team2`.
# custom:
#   severity: high
#   remediation: copy the image to an allowed registry
#   match: {kinds: [Pod]}
#   parameters:
#     registries:
#       type: array
#       minItems: 1
#       items: {type: string, pattern: "^[^/*@ ][^*@ ]*$"}
#       description: >-
#         Hosts, paths or repositories, without wildcards or tags. On Docker Hub, `nginx` and
#         `docker.io/nginx` each mean both the official image and the organisation of that name
package parapet.allowed_registries

import data.parapet.lib.images

violation contains images.violation(entry, "not-allowed", text) if {
	some entry in images.entries

	# Most images spell their registry as the parameter does, and need no expanding.
	not strings.any_prefix_match(entry.image, as_written)
	repository := concat("", [images.repository(entry.image), "/"])
	not strings.any_prefix_match(repository, expanded)
	text := sprintf("which is not from %s", [concat(" or ", input.parameters.registries)])
}

as_written := [concat("", [registry, "/"]) | some registry in input.parameters.registries]

expanded := [concat("", [name, "/"]) |
	some registry in input.parameters.registries
	qualified := images.qualified(trim_right(registry, "/"))
	some name in [qualified, images.official(qualified)]
]
