apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: job-ttl}
spec:
  policy: job-ttl
  cases:
    - name: none
      object: &job {apiVersion: batch/v1, kind: Job, metadata: {name: report}, spec: {}}
      expect: fail
      violations: [{id: no-ttl, message: no ttlSecondsAfterFinished, path: spec.ttlSecondsAfterFinished}]
    - name: zero removes it at once
      object: {<<: *job, spec: {ttlSecondsAfterFinished: 0}}
      expect: pass
    - name: a CronJob's run
      object: {<<: *job, metadata: {name: report-1, ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: report, controller: true}]}}
      expect: pass
    - name: a Helm hook
      object: {<<: *job, metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}}
      expect: pass
    - name: an Argo CD hook
      object: {<<: *job, metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: PreSync}}}
      expect: pass
