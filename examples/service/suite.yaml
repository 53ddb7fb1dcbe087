apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: known-team}
spec:
  policy: known-team
  cases:
    - name: a listed team
      object: &web {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {team: shop}}}
      answers: [{call: owner, answer: {known: true}}]
      expect: pass
    - name: an unlisted team
      object: *web
      answers: [{call: owner, answer: {known: false}}]
      expect: fail
    - name: the directory is down
      object: *web
      answers: [{call: owner, error: connection refused}]
      expect: error
