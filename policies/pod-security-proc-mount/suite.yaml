apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-proc-mount}
spec:
  policy: pod-security-proc-mount
  cases:
    - name: default or unset
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          initContainers: [{name: setup, image: setup}]
          containers: [{name: app, image: app, securityContext: {procMount: Default}}]
      expect: pass
    - name: unmasked
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app, securityContext: {procMount: Unmasked}}]
      expect: fail
      violations:
        - id: unmasked
          container: app
          message: 'procMount to "Unmasked"'
          path: "spec.containers[0].securityContext.procMount"
    - name: in a user namespace from 1.35
      parameters: {kubernetesVersion: "1.35"}
      object:
        <<: *base
        spec:
          hostUsers: false
          containers: [{name: app, image: app, securityContext: {procMount: Unmasked}}]
      expect: pass
    - name: in a user namespace before 1.35
      parameters: {kubernetesVersion: "1.34"}
      object:
        <<: *base
        spec:
          hostUsers: false
          containers: [{name: app, image: app, securityContext: {procMount: Unmasked}}]
      expect: fail
      violations:
        - id: unmasked
          container: app
          message: 'procMount to "Unmasked"'
          path: "spec.containers[0].securityContext.procMount"
