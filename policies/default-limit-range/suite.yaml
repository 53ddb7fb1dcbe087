apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: default-limit-range}
spec:
  policy: default-limit-range
  cases:
    - name: a namespace
      object: &shop {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
      expect: generated
      generated:
        - kind: LimitRange
          metadata: {name: default-limit-range, namespace: shop}
          spec: {limits: [{type: Container, defaultRequest: {cpu: 100m, memory: 128Mi}, default: null}]}
    - name: with limits
      parameters: {requests: {cpu: 1}, limits: {cpu: 2}}
      object: *shop
      expect: generated
      generated: [{spec: {limits: [{defaultRequest: {cpu: "1", memory: null}, default: {cpu: "2"}}]}}]
    - name: kube-system
      object: {<<: *shop, metadata: {name: kube-system}}
      expect: unmatched
    - name: an exempt namespace
      object: {<<: *shop, metadata: {name: shop, labels: {exempt.parapet.dev/default-limit-range: "true"}}}
      expect: exempt
    - name: marks that a tenant wrote switch nothing off
      object: {<<: *shop, metadata: {name: shop, labels: {parapet.dev/generated: "true"}, annotations: {parapet.dev/generated-by: default-limit-range}}}
      expect: generated
