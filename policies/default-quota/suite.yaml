apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: default-quota}
spec:
  policy: default-quota
  cases:
    - name: a namespace
      object: &shop {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
      expect: generated
      generated:
        - kind: ResourceQuota
          metadata: {name: default-quota, namespace: shop}
          spec: {hard: {pods: "100", requests.cpu: "20", requests.memory: 64Gi}}
    - name: other amounts, as numbers or strings
      parameters: {hard: {pods: 10, requests.storage: 1Ti}}
      object: *shop
      expect: generated
      generated: [{spec: {hard: {pods: "10", requests.storage: 1Ti, requests.cpu: null}}}]
    - name: kube-system
      object: {<<: *shop, metadata: {name: kube-system}}
      expect: unmatched
    - name: an exempt namespace
      object: {<<: *shop, metadata: {name: shop, labels: {exempt.parapet.dev/default-quota: "true"}}}
      expect: exempt
    - name: marks that a tenant wrote switch nothing off
      object: {<<: *shop, metadata: {name: shop, labels: {parapet.dev/generated: "true"}, annotations: {parapet.dev/generated-by: default-quota}}}
      expect: generated
