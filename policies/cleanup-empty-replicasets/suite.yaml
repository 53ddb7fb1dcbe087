apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: cleanup-empty-replicasets}
spec:
  policy: cleanup-empty-replicasets
  context:
    - &first
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata: &metadata
        name: web-1
        creationTimestamp: 2027-01-01T00:00:00Z
        annotations: {deployment.kubernetes.io/revision: "1"}
        ownerReferences: [&owner {apiVersion: apps/v1, kind: Deployment, name: web, uid: "1", controller: true}]
      spec: &spec {replicas: 0, template: {spec: {containers: [{name: app, image: app:1}]}}}
    - &second {<<: *first, metadata: {<<: *metadata, name: web-2, annotations: {deployment.kubernetes.io/revision: "2"}}}
    - &previous {<<: *first, metadata: {<<: *metadata, name: web-9, annotations: {deployment.kubernetes.io/revision: "9"}}}
    - &current {<<: *first, metadata: {<<: *metadata, name: web-10, annotations: {deployment.kubernetes.io/revision: "10"}}}
  cases:
    - name: three revisions behind
      now: &now 2027-01-10T00:00:00Z
      object: *first
      expect: deleted
    - name: kept for rollback, despite the gap in the numbers
      now: *now
      object: *second
      expect: unchanged
    - name: no history is kept
      now: *now
      parameters: {keepRevisions: 0}
      object: *previous
      expect: deleted
    - name: the current revision of a Deployment scaled to zero
      now: *now
      parameters: {keepRevisions: 0}
      object: *current
      expect: unchanged
    - name: too young
      now: *now
      parameters: {olderThan: 240h}
      object: *first
      expect: unchanged
    - name: it still wants Pods
      now: *now
      object: {<<: *first, spec: {<<: *spec, replicas: 1}}
      expect: unchanged
    - name: it still has Pods
      now: *now
      object: {<<: *first, status: {replicas: 1}}
      expect: unchanged
    - name: another Deployment's only revision
      now: *now
      object: {<<: *first, metadata: {<<: *metadata, name: api-1, ownerReferences: [{<<: *owner, name: api, uid: "2"}]}}
      expect: unchanged
    - name: an unreadable revision
      now: *now
      object: {<<: *first, metadata: {<<: *metadata, annotations: {deployment.kubernetes.io/revision: one}}}
      expect: unchanged
    - name: another controller's
      now: *now
      object: {<<: *first, metadata: {<<: *metadata, ownerReferences: [{<<: *owner, apiVersion: argoproj.io/v1alpha1, kind: Rollout}]}}
      expect: unchanged
    - name: no owner
      now: *now
      object: {<<: *first, metadata: {name: loose, creationTimestamp: 2027-01-01T00:00:00Z}}
      expect: deleted
