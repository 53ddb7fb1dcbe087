apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: minimum-replicas}
spec:
  policy: minimum-replicas
  cases:
    - name: two replicas
      object: &two {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2}}
      expect: pass
    - name: one replica
      object: &one {<<: *two, spec: {replicas: 1}}
      expect: fail
      violations: &single [{id: too-few, message: "1 replica, at least 2 required", path: spec.replicas}]
    - name: no replicas field means one
      object: {<<: *two, kind: StatefulSet, spec: {}}
      expect: fail
      violations: *single
    - name: a higher minimum
      parameters: {minimum: 3}
      object: *two
      expect: fail
      violations: [{id: too-few, message: "2 replicas, at least 3 required", path: spec.replicas}]
    - name: zero is switched off
      object: &zero {<<: *two, spec: {replicas: 0}}
      expect: pass
    - name: no replicas field, and an autoscaler with minimum 4
      parameters: {minimum: 4}
      object: {<<: *two, spec: {}}
      context:
        - &autoscaler
          apiVersion: autoscaling/v2
          kind: HorizontalPodAutoscaler
          metadata: {name: web}
          spec: {scaleTargetRef: &target {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 4, maxReplicas: 9}
      expect: pass
    - name: zero refused, even with an autoscaler
      parameters: {allowZero: false}
      object: *zero
      context: [*autoscaler]
      expect: fail
      violations: [{id: too-few, message: "0 replicas, at least 2 required", path: spec.replicas}]
    - name: an autoscaler that can shrink to one
      object: {<<: *two, spec: {replicas: 5}}
      context: [{<<: *autoscaler, spec: {scaleTargetRef: *target, maxReplicas: 9}}]
      expect: fail
      violations: *single
    - name: an autoscaler of another kind with the same name
      object: {<<: *one, kind: StatefulSet}
      context: [*autoscaler]
      expect: fail
      violations: *single
    - name: scaling down to one
      object: *one
      request: {operation: UPDATE, subResource: scale, oldObject: *two}
      expect: fail
      violations: *single
    - name: scaling up short of the minimum
      parameters: {minimum: 3}
      object: *two
      request: {operation: UPDATE, subResource: scale, oldObject: *one}
      expect: pass
    - name: scaling up from zero
      object: *one
      request: {operation: UPDATE, oldObject: *zero}
      expect: pass
    - name: a DaemonSet has no count
      object: {<<: *two, kind: DaemonSet, spec: {}}
      expect: unmatched
