# METADATA
# title: Pods
# description: What kind of Pod is being judged, as far as restarts and node drains are concerned.
package parapet.lib.pods

# METADATA
# description: The kinds of the Pod's controllers; empty for a bare Pod.
controller_kinds contains owner.kind if {
	some owner in input.main.metadata.ownerReferences
	owner.controller == true
}

# METADATA
# description: The Pod stands for a static Pod, which a kubelet runs from a file.
mirror if input.main.metadata.annotations["kubernetes.io/config.mirror"]

# METADATA
# description: The Pod's containers have all stopped for good.
finished if input.main.status.phase in {"Succeeded", "Failed"}

# METADATA
# description: The Pod ends when its work is done.
runs_once if input.main.spec.restartPolicy in {"Never", "OnFailure"}

# METADATA
# description: A node drain has to evict this Pod.
must_be_evicted if {
	not mirror
	not finished
	not "DaemonSet" in controller_kinds

	# A DaemonSet's Pods keep this label when they are orphaned, so orphaning them breaks no rule.
	not input.main.metadata.labels["pod-template-generation"]
}
