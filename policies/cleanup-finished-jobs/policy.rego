# METADATA
# title: Finished Jobs are deleted
# description: |
#   A finished Job and its Pods stay until someone deletes them. This deletes Jobs some time after they
#   completed or failed, except those with `ttlSecondsAfterFinished` and those that a CronJob, another
#   controller or a generating policy manages. Beware that a GitOps tool runs a Job again once it has
#   been removed.
# custom:
#   severity: low
#   remediation: set ttlSecondsAfterFinished to choose how long it stays
#   match: {kinds: [batch/Job]}
#   parameters:
#     schedule: {type: string, default: "0 * * * *", description: "When to delete, as a cron schedule in UTC"}
#     olderThan:
#       type: string
#       pattern: "^([0-9]{1,5}[hms])+$"
#       default: 24h
#       description: How long after it finished a Job is kept, in h, m and s
#   cleanup: {schedule: "{{ params.schedule }}"}
package parapet.cleanup_finished_jobs

delete contains sprintf("it %s at %s", [endings[condition.type], ended]) if {
	not input.main.spec.ttlSecondsAfterFinished
	not managed
	some condition in input.main.status.conditions
	condition.type in object.keys(endings)
	condition.status == "True"
	ended := end_time(condition)
	time.now_ns() - time.parse_rfc3339_ns(ended) >= time.parse_duration_ns(input.parameters.olderThan)
}

endings := {"Complete": "completed", "Failed": "failed"}

managed if {
	some owner in input.main.metadata.ownerReferences
	owner.controller == true
}

managed if input.main.metadata.labels["parapet.dev/generated"]

# Only a Job that succeeded has a `completionTime`.
end_time(condition) := input.main.status.completionTime if {
	is_string(input.main.status.completionTime)
} else := condition.lastTransitionTime if {
	is_string(condition.lastTransitionTime)
}
