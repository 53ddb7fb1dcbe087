apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: identity-labels}
spec:
  policy: identity-labels
  cases:
    - name: the recommended label
      object: &pod {apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app.kubernetes.io/name: web}}, spec: {}}
      expect: pass
    - name: an empty value
      object: {<<: *pod, metadata: {name: web, labels: {app: ""}}}
      expect: fail
      violations: [{id: missing, message: no app.kubernetes.io/name or app or k8s-app label, path: metadata.labels}]
    - name: on the workload but not its pods
      object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {app: web}}, spec: {template: {spec: {}}}}
      expect: fail
      violations: [{id: missing, message: pods have no, path: spec.template.metadata.labels}]
    - name: another convention
      parameters: {labels: [service]}
      object: *pod
      expect: fail
      violations: [{id: missing, message: no service label, path: metadata.labels}]
    - name: a mirror Pod
      object: {<<: *pod, metadata: {name: etcd, annotations: {kubernetes.io/config.mirror: 0a1b}}}
      expect: pass
