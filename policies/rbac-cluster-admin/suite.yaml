apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: rbac-cluster-admin}
spec:
  policy: rbac-cluster-admin
  cases:
    - name: a narrower role
      object: &base
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: access}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
        subjects:
          - {kind: Group, name: developers}
      expect: pass
    - name: no subjects
      object:
        <<: *base
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
        subjects: null
      expect: pass
    - name: each subject
      object:
        <<: *base
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
        subjects:
          - {kind: User, name: ada}
          - {kind: ServiceAccount, name: runner, namespace: ci}
      expect: fail
      violations:
        - {id: cluster-wide, message: to User/ada, path: "subjects[0]"}
        - {id: cluster-wide, message: to ServiceAccount/ci/runner, path: "subjects[1]"}
    - name: in one namespace
      object:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: access}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
        subjects:
          - {kind: ServiceAccount, name: web}
      expect: fail
      violations:
        - {id: namespace, message: to ServiceAccount/default/web, path: "subjects[0]"}
    - name: a Role that shares the name
      object:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: access}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cluster-admin}
        subjects:
          - {kind: User, name: ada}
      expect: pass
    - name: the groups of Kubernetes and kubeadm
      object:
        <<: *base
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
        subjects:
          - {kind: Group, name: "system:masters"}
          - {kind: Group, name: "kubeadm:cluster-admins"}
      expect: pass
    - name: a subject added to the bootstrap binding
      object:
        <<: *base
        metadata: {name: cluster-admin, labels: {kubernetes.io/bootstrapping: rbac-defaults}}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
        subjects:
          - {kind: Group, name: "system:masters"}
          - {kind: User, name: ada}
      expect: fail
      violations:
        - {id: cluster-wide, message: to User/ada, path: "subjects[1]"}
    - name: an allowed group is not a user
      parameters: {allowedSubjects: [Group/sre]}
      object:
        <<: *base
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
        subjects:
          - {kind: Group, name: sre}
          - {kind: User, name: sre}
      expect: fail
      violations:
        - {id: cluster-wide, message: to User/sre, path: "subjects[1]"}
