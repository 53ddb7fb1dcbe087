apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: namespace-labels}
spec:
  policy: namespace-labels
  context:
    - {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: retail, example.com/cost: "42", tier: gold}}}
    - {apiVersion: v1, kind: Namespace, metadata: {name: plain}}
    - {apiVersion: v1, kind: Namespace, metadata: {name: free, labels: {team: lab, parapet.dev/exempt: "true"}}}
  cases:
    - name: a Pod without labels
      object: &pod {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: app:1}]}}
      expect: mutated
      patch: [{op: add, path: /metadata/labels, value: {team: retail}}]
    - name: the Pod's own value stays
      object: &labelled {<<: *pod, metadata: {name: web, namespace: shop, labels: {team: search}}}
      expect: unchanged
    - name: several keys, of which the namespace lacks one
      parameters: {labels: [team, example.com/cost, region]}
      object: *labelled
      expect: mutated
      patch: [{op: add, path: /metadata/labels/example.com~1cost, value: "42"}]
    - name: a namespace without the label
      object: {<<: *pod, metadata: {name: web, namespace: plain}}
      expect: unchanged
    - name: an exempt namespace
      object: {<<: *pod, metadata: {name: web, namespace: free}}
      expect: exempt
