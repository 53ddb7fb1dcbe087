# METADATA
# title: Claims no external IPs
# description: >-
#   Every node sends traffic for an address in externalIPs to that Service, whoever owns the
#   address, so any tenant can intercept connections that leave the cluster (CVE-2020-8554).
# custom:
#   severity: high
#   remediation: remove it and use a LoadBalancer Service or an Ingress
#   match: {kinds: [Service]}
#   parameters:
#     allowedIPs:
#       type: array
#       items: {type: string}
#       default: []
#       description: Addresses that Services may claim
package parapet.external_ips

violation contains {"id": "external-ip", "message": message, "path": sprintf("spec.externalIPs[%d]", [index])} if {
	is_array(input.main.spec.externalIPs)
	some index, address in input.main.spec.externalIPs
	not address in input.parameters.allowedIPs
	message := sprintf("claims the external IP %s", [address])
}
