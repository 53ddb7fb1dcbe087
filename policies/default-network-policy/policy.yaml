apiVersion: parapet.dev/v1alpha1
kind: Policy
metadata: {name: default-network-policy}
spec:
  title: Denies traffic by default
  description: >-
    Until a NetworkPolicy selects a pod, anything in the cluster can reach it. This keeps one named
    `default-deny` in each namespace but Kubernetes' own, so that only what other NetworkPolicies
    allow gets through. It cuts off running workloads that have none, so start in `audit` mode.
  severity: medium
  remediation: allow the traffic that each workload needs in a NetworkPolicy of its own
  match:
    kinds: [Namespace]
    exclude: [{names: [kube-system, kube-public, kube-node-lease]}]
  parameters:
    policyTypes:
      type: array
      minItems: 1
      uniqueItems: true
      items: {type: string, enum: [Ingress, Egress]}
      default: [Ingress, Egress]
      description: The directions in which traffic is denied
    allowDns:
      type: boolean
      default: true
      description: Allow port 53 to the pods of kube-system. A DNS cache on the node needs a rule of your own
  generate:
    sync: true
    objects:
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: default-deny}
        spec:
          podSelector: {}
          policyTypes: "{{ params.policyTypes }}"
          egress: >-
            {{ params.allowDns && 'Egress' in params.policyTypes
               ? [{'to': [{'namespaceSelector': {'matchLabels': {'kubernetes.io/metadata.name': 'kube-system'}}}],
                   'ports': [{'protocol': 'UDP', 'port': 53}, {'protocol': 'TCP', 'port': 53}]}]
               : null }}
