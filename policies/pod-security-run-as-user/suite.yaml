apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-run-as-user}
spec:
  policy: pod-security-run-as-user
  cases:
    - name: unset or another user
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          initContainers: [{name: setup, image: setup}]
          containers: [{name: app, image: app, securityContext: {runAsUser: 1000, runAsGroup: 0}}]
      expect: pass
    - name: root on the pod, though its container overrides it
      object:
        <<: *base
        spec:
          securityContext: {runAsUser: 0}
          containers: [{name: app, image: app, securityContext: {runAsUser: 1000}}]
      expect: fail
      violations:
        - {id: root, message: the pod sets, path: spec.securityContext.runAsUser}
    - name: root from 1.23
      parameters: {kubernetesVersion: "1.23"}
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app, securityContext: {runAsUser: 0}}]
      expect: fail
      violations:
        - {id: root, container: app, message: runAsUser to 0, path: "spec.containers[0].securityContext.runAsUser"}
    - name: root before 1.23
      parameters: {kubernetesVersion: "1.22"}
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app, securityContext: {runAsUser: 0}}]
      expect: pass
    - name: in a user namespace from 1.35
      parameters: {kubernetesVersion: "1.35"}
      object:
        <<: *base
        spec:
          hostUsers: false
          containers: [{name: app, image: app, securityContext: {runAsUser: 0}}]
      expect: pass
    - name: in a user namespace before 1.35
      parameters: {kubernetesVersion: "1.34"}
      object:
        <<: *base
        spec:
          hostUsers: false
          containers: [{name: app, image: app, securityContext: {runAsUser: 0}}]
      expect: fail
      violations:
        - {id: root, container: app, message: runAsUser to 0, path: "spec.containers[0].securityContext.runAsUser"}
