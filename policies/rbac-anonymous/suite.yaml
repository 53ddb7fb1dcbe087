apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: rbac-anonymous}
spec:
  policy: rbac-anonymous
  cases:
    - name: named subjects
      object: &base
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: access}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
        subjects:
          - {kind: Group, name: developers}
          - {kind: User, name: anonymous}
      expect: pass
    - name: no subjects
      object:
        <<: *base
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
        subjects: null
      expect: pass
    - name: the user and the group
      object:
        <<: *base
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
        subjects:
          - {kind: User, name: "system:anonymous"}
          - {kind: Group, name: "system:unauthenticated"}
      expect: fail
      violations:
        - {id: anonymous, message: "gives ClusterRole/view to User/system:anonymous", path: "subjects[0]"}
        - {id: anonymous, message: "to Group/system:unauthenticated", path: "subjects[1]"}
    - name: health and version
      object:
        <<: *base
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:public-info-viewer"}
        subjects:
          - {kind: Group, name: "system:unauthenticated"}
      expect: pass
    - name: the cluster-info of kubeadm
      object:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: cluster-info, namespace: kube-public}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "kubeadm:bootstrap-signer-clusterinfo"}
        subjects:
          - {kind: User, name: "system:anonymous"}
      expect: pass
    - name: a Role named like an allowed ClusterRole
      object:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: access}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "system:public-info-viewer"}
        subjects:
          - {kind: User, name: "system:anonymous"}
      expect: fail
      violations:
        - {id: anonymous, message: "gives Role/default/system:public-info-viewer", path: "subjects[0]"}
    - name: everyone signed in
      object:
        <<: *base
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
        subjects:
          - {kind: Group, name: "system:authenticated"}
      expect: pass
    - name: everyone signed in, when included
      parameters: {includeAuthenticated: true}
      object:
        <<: *base
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
        subjects:
          - {kind: Group, name: "system:authenticated"}
      expect: fail
      violations:
        - {id: authenticated, message: "to Group/system:authenticated", path: "subjects[0]"}
    - name: discovery stays open to everyone signed in
      parameters: {includeAuthenticated: true}
      object:
        <<: *base
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:discovery"}
        subjects:
          - {kind: Group, name: "system:authenticated"}
      expect: pass
