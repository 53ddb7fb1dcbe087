apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: long-lived-tokens}
spec:
  policy: long-lived-tokens
  cases:
    - name: no type
      object: &base
        apiVersion: v1
        kind: Secret
        metadata: {name: web}
        stringData: {token: example}
      expect: pass
    - name: another type
      object:
        <<: *base
        type: kubernetes.io/basic-auth
        stringData: {username: web}
      expect: pass
    - name: a token
      object:
        apiVersion: v1
        kind: Secret
        metadata:
          name: web
          annotations:
            kubernetes.io/service-account.name: deployer
        type: kubernetes.io/service-account-token
      expect: fail
      violations:
        - {id: token-secret, message: 'ServiceAccount "deployer"', path: type}
