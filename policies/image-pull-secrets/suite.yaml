apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: image-pull-secrets}
spec:
  policy: image-pull-secrets
  parameters: {secrets: [registry, backup]}
  cases:
    - name: no secrets
      object: &pod {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: &spec {containers: [{name: app, image: app:1}]}}
      expect: mutated
      patch: [{op: add, path: /spec/imagePullSecrets, value: [{name: registry}, {name: backup}]}]
    - name: both, in another order
      object: {<<: *pod, spec: {<<: *spec, imagePullSecrets: [{name: backup}, {name: registry}]}}
      expect: unchanged
    - name: the Pod's own come first
      object: {<<: *pod, spec: {<<: *spec, imagePullSecrets: [{name: own}, {name: backup}]}}
      expect: mutated
      result: {spec: {imagePullSecrets: [{name: own}, {name: backup}, {name: registry}]}}
    - name: a mirror Pod
      object: {<<: *pod, metadata: {name: etcd, annotations: {kubernetes.io/config.mirror: 0a1b}}}
      expect: unchanged
