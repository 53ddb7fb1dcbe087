apiVersion: parapet.dev/v1alpha1
kind: Policy
metadata: {name: clone-pull-secret}
spec:
  title: Has a copy of the pull secret
  description: >-
    A Pod can use only the pull secrets of its own namespace. This keeps a copy of one Secret in each
    namespace but Kubernetes' own, and follows its rotation. Whoever can create a namespace that the
    binding matches can read the copy.
  severity: low
  remediation: create the source Secret, or narrow the binding to the namespaces that need it
  match:
    kinds: [Namespace]
    exclude: [{names: [kube-system, kube-public, kube-node-lease]}]
  parameters:
    namespace:
      type: string
      pattern: "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"
      description: The namespace of the Secret to copy
    name:
      type: string
      pattern: "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"
      description: The name of that Secret, and of its copies
  generate:
    sync: true
    clone: {kind: Secret, namespace: "{{ params.namespace }}", name: "{{ params.name }}"}
