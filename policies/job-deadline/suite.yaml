apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: job-deadline}
spec:
  policy: job-deadline
  cases:
    - name: a Job with none
      object: &job {apiVersion: batch/v1, kind: Job, metadata: {name: report}, spec: &unbounded {template: {spec: {restartPolicy: Never}}}}
      expect: fail
      violations: [{id: no-deadline, message: no activeDeadlineSeconds, path: spec.activeDeadlineSeconds}]
    - name: a deadline on the Job
      object: {<<: *job, spec: {<<: *unbounded, activeDeadlineSeconds: 600}}
      expect: pass
    - name: Jobs not asked
      parameters: {cronJobsOnly: true}
      object: *job
      expect: pass
    - name: a CronJob's run
      object: {<<: *job, metadata: {name: report-1, ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: report, controller: true}]}}
      expect: pass
    - name: a CronJob's orphaned run
      object: {<<: *job, metadata: {name: report-1, annotations: {batch.kubernetes.io/cronjob-scheduled-timestamp: "2026-01-01T00:00:00Z"}}}
      expect: pass
    - name: a CronJob with none
      parameters: {cronJobsOnly: true}
      object: {<<: *job, kind: CronJob, spec: {concurrencyPolicy: Forbid, jobTemplate: {spec: *unbounded}}}
      expect: fail
      violations: [{id: no-deadline, message: no activeDeadlineSeconds, path: spec.jobTemplate.spec.activeDeadlineSeconds}]
    - name: a deadline on a CronJob's pods
      object: {<<: *job, kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: {activeDeadlineSeconds: 600}}}}}}
      expect: pass
    - name: a CronJob that replaces its runs
      object: {<<: *job, kind: CronJob, spec: {concurrencyPolicy: Replace, jobTemplate: {spec: *unbounded}}}
      expect: pass
    - name: a Job of another group
      object: {<<: *job, apiVersion: batch.example.com/v1}
      expect: unmatched
