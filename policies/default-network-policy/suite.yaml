apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: default-network-policy}
spec:
  policy: default-network-policy
  cases:
    - name: a namespace
      object: &shop {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
      expect: generated
      generated:
        - kind: NetworkPolicy
          metadata: {name: default-deny, namespace: shop}
          spec:
            podSelector: {}
            policyTypes: [Ingress, Egress]
            ingress: null
            egress:
              - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}]
                ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
    - name: without DNS
      parameters: {allowDns: false}
      object: *shop
      expect: generated
      generated: [{spec: {policyTypes: [Ingress, Egress], egress: null}}]
    - name: only incoming traffic
      parameters: {policyTypes: [Ingress]}
      object: *shop
      expect: generated
      generated: [{spec: {policyTypes: [Ingress], egress: null}}]
    - name: kube-system
      object: {<<: *shop, metadata: {name: kube-system}}
      expect: unmatched
    - name: an exempt namespace
      object: {<<: *shop, metadata: {name: shop, labels: {exempt.parapet.dev/default-network-policy: "true"}}}
      expect: exempt
    - name: marks that a tenant wrote switch nothing off
      object: {<<: *shop, metadata: {name: shop, labels: {parapet.dev/generated: "true"}, annotations: {parapet.dev/generated-by: default-network-policy}}}
      expect: generated
