apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: control-plane-tolerations}
spec:
  policy: control-plane-tolerations
  cases:
    - name: none
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          tolerations: null
          containers: [{name: app, image: app}]
      expect: pass
    - name: other taints
      object:
        <<: *base
        spec:
          tolerations:
            - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute}
            - {key: gpu, operator: Exists}
          containers: [{name: app, image: app}]
      expect: pass
    - name: by key
      object:
        <<: *base
        spec:
          tolerations:
            - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
            - {key: node-role.kubernetes.io/master}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: tolerated, message: node-role.kubernetes.io/control-plane, path: "spec.tolerations[0]"}
        - {id: tolerated, message: node-role.kubernetes.io/master, path: "spec.tolerations[1]"}
    - name: every taint
      object:
        <<: *base
        spec:
          tolerations:
            - {operator: Exists}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: tolerated, message: every taint, path: "spec.tolerations[0]"}
    - name: every taint of another effect
      object:
        <<: *base
        spec:
          tolerations:
            - {operator: Exists, effect: NoExecute}
          containers: [{name: app, image: app}]
      expect: pass
    - name: a custom taint
      parameters: {taints: [CriticalAddonsOnly]}
      object:
        <<: *base
        spec:
          tolerations:
            - {key: CriticalAddonsOnly, operator: Exists}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: tolerated, message: CriticalAddonsOnly, path: "spec.tolerations[0]"}
