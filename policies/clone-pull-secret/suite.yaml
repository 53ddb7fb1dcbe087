apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: clone-pull-secret}
spec:
  policy: clone-pull-secret
  parameters: {namespace: platform, name: registry}
  cases:
    - name: a namespace
      object: &shop {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
      expect: generated
      generated: [{apiVersion: v1, kind: Secret, metadata: {name: registry, namespace: shop}}]
    - name: the source's own namespace
      object: {<<: *shop, metadata: {name: platform}}
      expect: unchanged
    - name: kube-system
      object: {<<: *shop, metadata: {name: kube-system}}
      expect: unmatched
    - name: an exempt namespace
      object: {<<: *shop, metadata: {name: shop, labels: {exempt.parapet.dev/clone-pull-secret: "true"}}}
      expect: exempt
