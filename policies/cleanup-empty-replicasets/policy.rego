# METADATA
# title: Old empty ReplicaSets are deleted
# description: |
#   Each rollout leaves an empty ReplicaSet, and a Deployment keeps ten. This deletes the old ones, after
#   which `kubectl rollout undo` cannot return to them. A Deployment's current revision always stays,
#   even at zero replicas, and so do the last few before it. An old empty ReplicaSet with no owner is
#   deleted too; one that something other than a Deployment owns is not.
# custom:
#   severity: info
#   remediation: lower the Deployment's revisionHistoryLimit
#   match: {kinds: [apps/ReplicaSet]}
#   context: [{resource: replicasets, scope: Namespace}]
#   parameters:
#     schedule: {type: string, default: "0 * * * *", description: "When to delete, as a cron schedule in UTC"}
#     olderThan:
#       type: string
#       pattern: "^([0-9]{1,5}[hms])+$"
#       default: 168h
#       description: How long after its creation a ReplicaSet is kept, in h, m and s
#     keepRevisions:
#       type: integer
#       minimum: 0
#       default: 2
#       description: How many revisions before the current one stay for rollback, whatever their age
#   cleanup: {schedule: "{{ params.schedule }}"}
package parapet.cleanup_empty_replicasets

import data.parapet.lib.workloads

delete contains "it is empty and has no owner" if {
	old_and_empty
	not input.main.metadata.ownerReferences[0]
}

delete contains sprintf("it is empty and %s behind", [workloads.counted(count(newer), "revision")]) if {
	old_and_empty
	count(newer) > input.parameters.keepRevisions
}

old_and_empty if {
	workloads.replicas(input.main) == 0
	object.get(input.main, ["status", "replicas"], 0) == 0
	created := time.parse_rfc3339_ns(input.main.metadata.creationTimestamp)
	time.now_ns() - created >= time.parse_duration_ns(input.parameters.olderThan)
}

# Counted, not subtracted: a rollback renumbers a ReplicaSet and leaves a gap.
newer contains revision(sibling) if {
	own := deployment(input.main)
	some sibling in input.context.resources.replicasets
	deployment(sibling) == own
	revision(sibling) > revision(input.main)
}

deployment(replica_set) := [owner.uid |
	some owner in replica_set.metadata.ownerReferences
	owner.controller == true
	[workloads.group(owner.apiVersion), owner.kind] == ["apps", "Deployment"]
][0]

revision(replica_set) := to_number(text) if {
	text := replica_set.metadata.annotations["deployment.kubernetes.io/revision"]
	regex.match(`^[1-9][0-9]{0,17}$`, text)
}
