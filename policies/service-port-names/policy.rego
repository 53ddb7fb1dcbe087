# METADATA
# title: Service ports are named
# description: |
#   ServiceMonitors and DNS SRV records find a port by its name, and meshes infer the protocol from
#   it. Kubernetes asks for names only once a Service has a second port.
# custom:
#   severity: low
#   remediation: name it after what it serves, such as http or metrics
#   match: {kinds: [Service]}
package parapet.service_port_names

violation contains {
	"id": "unnamed",
	"message": sprintf("port %v has no name", [port.port]),
	"path": sprintf("spec.ports[%d]", [index]),
} if {
	object.get(input.main.spec, "type", "ClusterIP") != "ExternalName"
	some index, port in input.main.spec.ports
	object.get(port, "name", "") == ""
}
