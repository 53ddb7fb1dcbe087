apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: service-account-token}
spec:
  policy: service-account-token
  cases:
    - name: turned off on the pod
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          automountServiceAccountToken: false
          containers: [{name: app, image: app}]
      expect: pass
    - name: nothing set
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: default-account, message: token of the default ServiceAccount, path: spec.automountServiceAccountToken}
    - name: the default account by name
      object:
        <<: *base
        spec:
          serviceAccountName: default
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: default-account, message: token of the default ServiceAccount, path: spec.automountServiceAccountToken}
    - name: its own account
      object:
        <<: *base
        spec:
          serviceAccountName: web
          containers: [{name: app, image: app}]
      expect: pass
    - name: its own account, in the deprecated field
      object:
        <<: *base
        spec:
          serviceAccount: web
          containers: [{name: app, image: app}]
      expect: pass
    - name: turned off on the account
      context:
        - apiVersion: v1
          kind: ServiceAccount
          metadata: {name: default, namespace: default}
          automountServiceAccountToken: false
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app}]
      expect: pass
    - name: turned back on by the pod
      context:
        - apiVersion: v1
          kind: ServiceAccount
          metadata: {name: default, namespace: default}
          automountServiceAccountToken: false
      object:
        <<: *base
        spec:
          automountServiceAccountToken: true
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: default-account, message: token of the default ServiceAccount, path: spec.automountServiceAccountToken}
    - name: turned off on another account
      context:
        - apiVersion: v1
          kind: ServiceAccount
          metadata: {name: web, namespace: default}
          automountServiceAccountToken: false
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: default-account, message: token of the default ServiceAccount, path: spec.automountServiceAccountToken}
    - name: its own account, when a choice is required
      parameters: {requireExplicit: true}
      object:
        <<: *base
        spec:
          serviceAccountName: web
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: implicit, message: 'ServiceAccount "web"', path: spec.automountServiceAccountToken}
    - name: chosen on the pod
      parameters: {requireExplicit: true}
      object:
        <<: *base
        spec:
          serviceAccountName: web
          automountServiceAccountToken: true
          containers: [{name: app, image: app}]
      expect: pass
    - name: chosen on the account
      parameters: {requireExplicit: true}
      context:
        - apiVersion: v1
          kind: ServiceAccount
          metadata: {name: web, namespace: default}
          automountServiceAccountToken: true
      object:
        <<: *base
        spec:
          serviceAccountName: web
          containers: [{name: app, image: app}]
      expect: pass
