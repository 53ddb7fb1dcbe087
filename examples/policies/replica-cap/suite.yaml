apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: replica-cap}
spec:
  policy: replica-cap
  parameters: {maximum: 10}
  cases:
    - name: at the cap
      object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 10}}
      expect: pass
    - name: over the cap
      object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 11}}
      expect: fail
      violations:
        - {id: too-many, message: "at most 10", path: spec.replicas}
    - name: scaled over the cap
      request: {operation: UPDATE, subResource: scale}
      object: {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 30}}
      expect: fail
    - name: a ReplicaSet is left to its Deployment
      object: {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-1}, spec: {replicas: 11}}
      expect: unmatched
