apiVersion: parapet.dev/v1alpha1
kind: Policy
metadata: {name: default-limit-range}
spec:
  title: Has default requests and limits
  description: >-
    This keeps a LimitRange named `default-limit-range` in each namespace but Kubernetes' own, from
    which the API server fills in what a container leaves out. It sets no limits unless asked, because
    a container that requests more than the default limit is refused.
  severity: low
  remediation: set requests and limits on each container
  match:
    kinds: [Namespace]
    exclude: [{names: [kube-system, kube-public, kube-node-lease]}]
  parameters:
    requests:
      type: object
      minProperties: 1
      additionalProperties: {type: [string, integer]}
      default: {cpu: 100m, memory: 128Mi}
      description: The requests of a container that sets none
    limits:
      type: object
      additionalProperties: {type: [string, integer]}
      default: {}
      description: The limits of a container that sets none; no lower than `requests`
  generate:
    sync: true
    objects:
      - apiVersion: v1
        kind: LimitRange
        metadata: {name: default-limit-range}
        spec:
          limits:
            - type: Container
              defaultRequest: "{{ params.requests.transformMap(name, amount, string(amount)) }}"
              default: "{{ size(params.limits) > 0 ? params.limits.transformMap(name, amount, string(amount)) : null }}"
