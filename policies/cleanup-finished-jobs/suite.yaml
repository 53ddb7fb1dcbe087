apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: cleanup-finished-jobs}
spec:
  policy: cleanup-finished-jobs
  cases:
    - name: completed a day ago
      now: &now 2027-01-10T00:00:00Z
      object: &job
        apiVersion: batch/v1
        kind: Job
        metadata: &metadata {name: report, creationTimestamp: 2027-01-01T00:00:00Z}
        spec: &spec {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app:1}]}}}
        status:
          completionTime: 2027-01-09T00:00:00Z
          conditions: [&complete {type: Complete, status: "True", lastTransitionTime: 2027-01-09T00:00:00Z}]
      expect: deleted
    - name: created long ago, but only just failed
      now: *now
      object: {<<: *job, status: {conditions: [{type: Failed, status: "True", lastTransitionTime: 2027-01-09T23:00:00Z}]}}
      expect: unchanged
    - name: failed a day ago
      now: *now
      object: {<<: *job, status: {conditions: [{<<: *complete, type: Failed}]}}
      expect: deleted
    - name: kept for longer
      now: *now
      parameters: {olderThan: 48h}
      object: *job
      expect: unchanged
    - name: running
      now: *now
      object: {<<: *job, status: {active: 1}}
      expect: unchanged
    - name: suspended, or still stopping its Pods
      now: *now
      object: {<<: *job, status: {conditions: [{<<: *complete, type: Suspended}, {<<: *complete, type: FailureTarget}, {<<: *complete, status: "False"}]}}
      expect: unchanged
    - name: no time of finishing
      now: *now
      object: {<<: *job, status: {conditions: [{type: Failed, status: "True"}]}}
      expect: unchanged
    - name: a time to live, even of 0
      now: *now
      object: {<<: *job, spec: {<<: *spec, ttlSecondsAfterFinished: 0}}
      expect: unchanged
    - name: a CronJob's Job
      now: *now
      object: {<<: *job, metadata: {<<: *metadata, ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: report, uid: "1", controller: true}]}}
      expect: unchanged
    - name: a policy would generate it again
      now: *now
      object: {<<: *job, metadata: {<<: *metadata, labels: {parapet.dev/generated: 0a1b}}}
      expect: unchanged
