apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: required-labels}
spec:
  policy: required-labels
  parameters: {labels: [team, example.com/stage], patterns: {example.com/stage: test|live, cost-centre: "[0-9]+"}}
  cases:
    - name: all present
      object: &web {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {team: shop, example.com/stage: live}}, spec: {}}
      expect: pass
    - name: no labels at all
      object: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
      expect: fail
      violations:
        - {id: missing, message: no team label, path: 'metadata.labels["team"]'}
        - &stage {id: missing, message: no example.com/stage label, path: 'metadata.labels["example.com/stage"]'}
    - name: an empty value
      object: {<<: *web, metadata: {name: web, labels: {team: shop, example.com/stage: ""}}}
      expect: fail
      violations: [*stage]
    - name: patterns match whole values, of optional labels too
      object: {<<: *web, metadata: {name: web, labels: {team: shop, example.com/stage: testing, cost-centre: x1}}}
      expect: fail
      violations:
        - {id: mismatch, message: 'is "testing", which does not match test|live', path: 'metadata.labels["example.com/stage"]'}
        - {id: mismatch, message: is "x1", path: 'metadata.labels["cost-centre"]'}
