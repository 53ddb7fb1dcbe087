# METADATA
# title: Jobs have a deadline
# description: |
#   A Job that hangs never fails, so nobody is told. Under a CronJob it also blocks every later run,
#   or the runs pile up. A deadline on the Job or on its pods counts, and so does
#   `concurrencyPolicy: Replace`, which ends a run when the next is due.
# custom:
#   severity: low
#   remediation: set it well above the longest normal run
#   match: {kinds: [batch/CronJob, batch/Job]}
#   parameters:
#     cronJobsOnly: {type: boolean, default: false, description: Ask CronJobs but not Jobs}
package parapet.job_deadline

violation contains missing("spec.jobTemplate.spec") if {
	input.main.kind == "CronJob"
	object.get(input.main.spec, "concurrencyPolicy", "Allow") != "Replace"
	unbounded(input.main.spec.jobTemplate.spec)
}

# A CronJob's runs are judged in the CronJob, where `Replace` can be seen. They keep this annotation
# when orphaned, but clusters before 1.28 do not set it.
violation contains missing("spec") if {
	input.main.kind == "Job"
	not input.parameters.cronJobsOnly
	not input.main.metadata.annotations["batch.kubernetes.io/cronjob-scheduled-timestamp"]
	[owner | some owner in input.main.metadata.ownerReferences; owner.kind == "CronJob"] == []
	unbounded(input.main.spec)
}

unbounded(job) if {
	not job.activeDeadlineSeconds
	not job.template.spec.activeDeadlineSeconds
}

missing(parent) := {
	"id": "no-deadline",
	"message": "no activeDeadlineSeconds",
	"path": concat(".", [parent, "activeDeadlineSeconds"]),
}
