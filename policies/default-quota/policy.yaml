apiVersion: parapet.dev/v1alpha1
kind: Policy
metadata: {name: default-quota}
spec:
  title: Has a resource quota
  description: >-
    Without a quota, one namespace can take the whole cluster. This keeps a ResourceQuota named
    `default-quota` in each namespace but Kubernetes' own. A quota on requests refuses Pods that have
    none, so use it with `default-limit-range` or `default-requests`.
  severity: medium
  remediation: bind the policy with another `hard` for the namespaces that need more
  match:
    kinds: [Namespace]
    exclude: [{names: [kube-system, kube-public, kube-node-lease]}]
  parameters:
    hard:
      type: object
      minProperties: 1
      additionalProperties: {type: [string, integer]}
      default: {pods: "100", requests.cpu: "20", requests.memory: 64Gi}
      description: The quota's `spec.hard`. A value replaces the whole default
  generate:
    sync: true
    objects:
      - apiVersion: v1
        kind: ResourceQuota
        metadata: {name: default-quota}
        spec:
          hard: "{{ params.hard.transformMap(name, amount, string(amount)) }}"
