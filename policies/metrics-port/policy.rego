# METADATA
# title: Metrics ports are declared and named
# description: |
#   A pod that asks to be scraped (`prometheus.io/scrape: "true"`) is found through its declared
#   ports, and monitors select those by name. A port annotation that matches none of them is
#   usually left over from a change, and the metrics are silently gone.
# custom:
#   severity: low
#   remediation: declare it in the container's ports, with a name such as metrics
#   match: {kinds: [Pod]}
package parapet.metrics_port

import data.parapet.lib.containers

violation contains {
	"id": "undeclared",
	"message": sprintf("no container declares metrics port %s", [annotated]),
	"path": `metadata.annotations["prometheus.io/port"]`,
} if {
	scraped
	annotated
	matching == []
}

violation contains containers.violation(found.entry, "unnamed", text, sprintf(".ports[%d]", [found.index])) if {
	scraped
	[named | some named in matching; named.port.name != ""] == []
	some found in matching
	text := sprintf("does not name metrics port %s", [annotated])
}

violation contains {
	"id": "unidentified",
	"message": "neither a port name nor prometheus.io/port says which port serves metrics",
	"path": `metadata.annotations["prometheus.io/scrape"]`,
} if {
	scraped
	not annotated
	[found | some found in ports; regex.match(`metrics|prom`, found.port.name)] == []
}

scraped if input.main.metadata.annotations["prometheus.io/scrape"] == "true"

annotated := sprintf("%v", [input.main.metadata.annotations["prometheus.io/port"]])

ports := [{"entry": entry, "index": index, "port": port} |
	some entry in containers.entries
	some index, port in entry.spec.ports
	object.get(port, "protocol", "TCP") == "TCP"
]

matching := [found | some found in ports; sprintf("%v", [found.port.containerPort]) == annotated]
