apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: cleanup-bare-pods}
spec:
  policy: cleanup-bare-pods
  cases:
    - name: a day old
      now: &now 2027-01-10T00:00:00Z
      object: &pod {apiVersion: v1, kind: Pod, metadata: &old {name: tool, creationTimestamp: 2027-01-09T00:00:00Z}, spec: {containers: [{name: app, image: app:1}]}}
      expect: deleted
    - name: a second younger
      now: *now
      object: {<<: *pod, metadata: {name: tool, creationTimestamp: 2027-01-09T00:00:01Z}}
      expect: unchanged
    - name: kept for longer
      now: *now
      parameters: {olderThan: 24h30m}
      object: *pod
      expect: unchanged
    - name: any owner
      now: *now
      object: {<<: *pod, metadata: {<<: *old, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: web, uid: "1"}]}}
      expect: unchanged
    - name: a mirror Pod
      now: *now
      object: {<<: *pod, metadata: {<<: *old, annotations: {kubernetes.io/config.mirror: 0a1b}}}
      expect: unchanged
    - name: orphaned while its StatefulSet is re-created
      now: *now
      object: {<<: *pod, metadata: {<<: *old, labels: {controller-revision-hash: db-7f}}}
      expect: unchanged
    - name: already being deleted
      now: *now
      object: {<<: *pod, metadata: {<<: *old, deletionTimestamp: 2027-01-09T12:00:00Z}}
      expect: unchanged
    - name: a protected namespace
      now: *now
      object: {<<: *pod, metadata: {<<: *old, namespace: kube-system}}
      expect: unchanged
    - name: a manifest has no age
      now: *now
      object: {<<: *pod, metadata: {name: tool}}
      expect: unchanged
    - name: a policy would generate it again
      now: *now
      object: {<<: *pod, metadata: {<<: *old, labels: {parapet.dev/generated: 0a1b}}}
      expect: unchanged
