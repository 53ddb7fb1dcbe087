# METADATA
# title: Has readiness and liveness probes
# description: |
#   Without a readiness probe a pod gets traffic before it can serve, and a rollout carries on over
#   broken pods. Without a liveness probe a hung process stays hung. Only containers that keep
#   running are asked: not Jobs, and of the init containers only native sidecars.
# custom:
#   severity: medium
#   remediation: add one so traffic waits for start-up
#   match: {kinds: [Pod]}
#   parameters:
#     readiness: {type: boolean, default: true, description: Require a readinessProbe}
#     liveness: {type: boolean, default: true, description: Require a livenessProbe}
package parapet.probes

import data.parapet.lib.containers

violation contains containers.violation(entry, "no-readiness", "has no readinessProbe", "") if {
	some entry in long_running
	not entry.spec.readinessProbe
	input.parameters.readiness
}

violation contains object.union(found, {"remediation": "add one so a hung process is restarted"}) if {
	some entry in long_running
	not entry.spec.livenessProbe
	input.parameters.liveness
	found := containers.violation(entry, "no-liveness", "has no livenessProbe", "")
}

# Unless it has a restartPolicy of its own, a regular container is restarted and an init container is not.
long_running := [{"field": field, "index": index, "spec": spec} |
	object.get(input.main.spec, "restartPolicy", "Always") == "Always"
	some field, usual in {"containers": "Always", "initContainers": "Never"}
	some index, spec in input.main.spec[field]
	object.get(spec, "restartPolicy", usual) == "Always"
]
