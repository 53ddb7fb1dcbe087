# METADATA
# title: Opens no Service to every address
# description: >-
#   A NodePort listens on every node, and a LoadBalancer is public unless told otherwise; both go
#   around the ingress and its filters. A LoadBalancer passes if it is internal or lists its source
#   ranges.
# custom:
#   severity: medium
#   remediation: >-
#     use a ClusterIP Service behind an Ingress, or an internal or source-restricted LoadBalancer
#   match: {kinds: [Service]}
#   parameters:
#     allowNodePort:
#       type: boolean
#       default: false
#       description: >-
#         Accept NodePort Services, which cert-manager creates for HTTP-01 challenges by default
#     internalAnnotations:
#       type: object
#       additionalProperties: {type: string}
#       default:
#         networking.gke.io/load-balancer-type: Internal
#         service.beta.kubernetes.io/aws-load-balancer-internal: "true"
#         service.beta.kubernetes.io/aws-load-balancer-scheme: internal
#         service.beta.kubernetes.io/azure-load-balancer-internal: "true"
#       description: Annotations, with their values, any one of which makes a load balancer internal
package parapet.service_exposure

violation contains {"id": "node-port", "message": "opens a port on every node", "path": "spec.type"} if {
	input.main.spec.type == "NodePort"
	not input.parameters.allowNodePort
}

violation contains {"id": "open-load-balancer", "message": message, "path": "spec.loadBalancerSourceRanges"} if {
	input.main.spec.type == "LoadBalancer"
	not _internal
	not _source_restricted
	message := "the load balancer accepts connections from any address"
}

_internal if {
	some key, setting in input.parameters.internalAnnotations
	is_string(input.main.metadata.annotations[key])
	lower(input.main.metadata.annotations[key]) == lower(setting)
}

_source_ranges := input.main.spec.loadBalancerSourceRanges if {
	input.main.spec.loadBalancerSourceRanges[0]
} else := split(annotation, ",") if {
	annotation := input.main.metadata.annotations["service.beta.kubernetes.io/load-balancer-source-ranges"]
	is_string(annotation)
	trim_space(annotation) != ""
}

_source_restricted if {
	count(_source_ranges) > 0
	every cidr in _source_ranges {
		not endswith(trim_space(cidr), "/0")
	}
}
