apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-proc-mount-restricted}
spec:
  policy: pod-security-proc-mount-restricted
  cases:
    - name: default or unset
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          hostUsers: false
          initContainers: [{name: setup, image: setup}]
          containers: [{name: app, image: app, securityContext: {procMount: Default}}]
      expect: pass
    - name: unmasked in a user namespace
      parameters: {kubernetesVersion: "1.35"}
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
    - name: before 1.35 the baseline control reports it
      parameters: {kubernetesVersion: "1.34"}
      object:
        <<: *base
        spec:
          hostUsers: false
          containers: [{name: app, image: app, securityContext: {procMount: Unmasked}}]
      expect: pass
