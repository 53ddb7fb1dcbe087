apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: rbac-cluster-control}
spec:
  policy: rbac-cluster-control
  cases:
    - name: reading
      object: &base
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: operator}
        rules:
          - {apiGroups: ["", admissionregistration.k8s.io], resources: ["*"], verbs: [get, list, watch]}
      expect: pass
    - name: null rules
      object:
        <<: *base
        rules: null
      expect: pass
    - name: each permission
      object:
        <<: *base
        rules:
          - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [patch]}
          - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/approval], verbs: [update]}
          - {apiGroups: [""], resources: [persistentvolumes, serviceaccounts/token], verbs: [create]}
      expect: fail
      violations:
        - {id: webhooks, message: patch on mutatingwebhookconfigurations, path: "rules[0]"}
        - {id: certificates, message: update on certificatesigningrequests/approval, path: "rules[1]"}
        - {id: volumes, message: create on persistentvolumes, path: "rules[2]"}
        - {id: tokens, message: create on serviceaccounts/token, path: "rules[2]"}
    - name: its own webhook and its own token
      object:
        <<: *base
        rules:
          - apiGroups: [admissionregistration.k8s.io]
            resources: [validatingwebhookconfigurations]
            verbs: [update]
            resourceNames: [operator]
          - {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create], resourceNames: [operator]}
      expect: pass
    - name: a Role can grant only the tokens
      object:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: operator}
        rules:
          - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
      expect: fail
      violations:
        - {id: tokens, message: serviceaccounts/token, path: "rules[0]"}
    - name: an aggregated role
      object:
        <<: *base
        aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/aggregate: "true"}}]}
        rules:
          - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
      expect: pass
