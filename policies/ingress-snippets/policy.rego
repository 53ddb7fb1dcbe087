# METADATA
# title: Injects no NGINX configuration
# description: >-
#   A snippet annotation is pasted into the configuration of the shared ingress controller, from
#   where it can read the controller's credentials and every tenant's traffic.
# custom:
#   severity: high
#   remediation: use the controller's annotation for that feature, or its own configuration
#   match: {kinds: [networking.k8s.io/Ingress]}
#   parameters:
#     annotationPrefixes:
#       type: array
#       items: {type: string}
#       default: [nginx.ingress.kubernetes.io/, nginx.org/]
#       description: Prefixes of the annotations that the controller reads
package parapet.ingress_snippets

# The snippet is part of `value`, so that editing one is a new violation.
violation contains {"id": "snippet", "message": message, "path": path, "value": concat("=", [key, snippet])} if {
	is_object(input.main.metadata.annotations)
	some key, snippet in input.main.metadata.annotations
	strings.any_suffix_match(key, ["-snippet", "-snippets"])
	strings.any_prefix_match(key, input.parameters.annotationPrefixes)
	not snippet in {"", null}
	message := sprintf("annotation %s injects configuration into the ingress controller", [key])
	path := sprintf(`metadata.annotations["%s"]`, [key])
}
