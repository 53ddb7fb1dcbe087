apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-run-as-non-root}
spec:
  policy: pod-security-run-as-non-root
  cases:
    - name: set on the pod
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          securityContext: {runAsNonRoot: true}
          initContainers: [{name: setup, image: setup}]
          containers: [{name: app, image: app}]
      expect: pass
    - name: set on every container
      object:
        <<: *base
        spec:
          initContainers: [{name: setup, image: setup, securityContext: {runAsNonRoot: true}}]
          containers: [{name: app, image: app, securityContext: {runAsNonRoot: true}}]
      expect: pass
    - name: set on only one container
      object:
        <<: *base
        spec:
          initContainers: [{name: setup, image: setup, securityContext: {runAsNonRoot: true}}]
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: unset, container: app, message: may run as root, path: "spec.containers[0].securityContext.runAsNonRoot"}
    - name: a non-zero user is not enough
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app, securityContext: {runAsUser: 1000, runAsNonRoot: null}}]
      expect: fail
      violations:
        - {id: unset, container: app, message: may run as root, path: "spec.containers[0].securityContext.runAsNonRoot"}
    - name: overridden by an init container
      object:
        <<: *base
        spec:
          securityContext: {runAsNonRoot: true}
          initContainers: [{name: setup, image: setup, securityContext: {runAsNonRoot: false}}]
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - id: disabled
          container: setup
          message: runAsNonRoot to false
          path: "spec.initContainers[0].securityContext.runAsNonRoot"
    - name: false on the pod, though its container overrides it
      object:
        <<: *base
        spec:
          securityContext: {runAsNonRoot: false}
          containers: [{name: app, image: app, securityContext: {runAsNonRoot: true}}]
      expect: fail
      violations:
        - {id: disabled, message: the pod sets, path: spec.securityContext.runAsNonRoot}
    - name: in a user namespace from 1.35
      parameters: {kubernetesVersion: "1.35"}
      object:
        <<: *base
        spec:
          hostUsers: false
          initContainers: [{name: setup, image: setup, securityContext: {runAsNonRoot: false}}]
          containers: [{name: app, image: app}]
      expect: pass
    - name: in a user namespace before 1.35
      parameters: {kubernetesVersion: "1.34"}
      object:
        <<: *base
        spec:
          hostUsers: false
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: unset, container: app, message: may run as root, path: "spec.containers[0].securityContext.runAsNonRoot"}
