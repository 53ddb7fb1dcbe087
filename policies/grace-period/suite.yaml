apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: grace-period}
spec:
  policy: grace-period
  cases:
    - name: at the maximum
      object: &pod {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {terminationGracePeriodSeconds: 600}}
      expect: pass
    - name: an hour
      object: &slow {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {template: {spec: {terminationGracePeriodSeconds: 3600}}}}
      expect: fail
      violations: [{id: too-long, message: "3600 seconds, at most 600 allowed", path: spec.template.spec.terminationGracePeriodSeconds}]
    - name: the default is 30 seconds
      parameters: {maximumSeconds: 10}
      object: {<<: *pod, spec: {}}
      expect: fail
      violations: [{id: too-long, message: "30 seconds, at most 10", path: spec.terminationGracePeriodSeconds}]
    - name: a DaemonSet is not drained
      object: {<<: *slow, kind: DaemonSet}
      expect: pass
