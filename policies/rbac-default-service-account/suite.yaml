apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: rbac-default-service-account}
spec:
  policy: rbac-default-service-account
  cases:
    - name: another account in the default namespace
      object: &base
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: access}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
        subjects:
          - {kind: ServiceAccount, name: web, namespace: default}
      expect: pass
    - name: a user called default
      object:
        <<: *base
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
        subjects:
          - {kind: User, name: default}
      expect: pass
    - name: no subjects
      object:
        <<: *base
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
        subjects: null
      expect: pass
    - name: the default account
      object:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: access}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
        subjects:
          - {kind: ServiceAccount, name: default}
      expect: fail
      violations:
        - {id: default, message: to ServiceAccount/default/default, path: "subjects[0]"}
    - name: by its user name
      object:
        <<: *base
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
        subjects:
          - {kind: User, name: "system:serviceaccount:shop:default"}
      expect: fail
      violations:
        - {id: default, message: to ServiceAccount/shop/default, path: "subjects[0]"}
