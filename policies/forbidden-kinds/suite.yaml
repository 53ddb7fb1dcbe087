apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: forbidden-kinds}
spec:
  policy: forbidden-kinds
  parameters: {kinds: [Service, batch/CronJob, example.com/*]}
  cases:
    - name: a core kind
      object: &service {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {}}
      expect: fail
      violations: [{id: forbidden, message: Service is forbidden here, path: kind}]
    - name: the same kind in another group
      object: {<<: *service, apiVersion: serving.example.com/v1}
      expect: pass
    - name: a kind in a group, at any version
      object: {<<: *service, apiVersion: batch/v1beta1, kind: CronJob}
      expect: fail
      violations: [{id: forbidden, message: batch/CronJob is forbidden, path: kind}]
    - name: a whole group
      object: {<<: *service, apiVersion: example.com/v1, kind: Widget}
      expect: fail
      violations: [{id: forbidden, message: example.com/Widget is forbidden, path: kind}]
    - name: a workload is not its Pods
      parameters: {kinds: [Pod]}
      object: {<<: *service, apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {}}}}
      expect: pass
    - name: an existing object can be changed
      object: *service
      request: {operation: UPDATE, oldObject: *service}
      expect: unmatched
