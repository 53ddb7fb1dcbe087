apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-seccomp-restricted}
spec:
  policy: pod-security-seccomp-restricted
  cases:
    - name: set on the pod
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          securityContext: {seccompProfile: {type: RuntimeDefault}}
          initContainers: [{name: setup, image: setup}]
          containers: [{name: app, image: app}]
      expect: pass
    - name: set on every container
      object:
        <<: *base
        spec:
          initContainers: [{name: setup, image: setup, securityContext: {seccompProfile: {type: RuntimeDefault}}}]
          containers:
            - name: app
              image: app
              securityContext: {seccompProfile: {type: Localhost, localhostProfile: web.json}}
      expect: pass
    - name: set on only one container
      parameters: {kubernetesVersion: "1.19"}
      object:
        <<: *base
        spec:
          initContainers: [{name: setup, image: setup, securityContext: {seccompProfile: {type: RuntimeDefault}}}]
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - id: unset
          container: app
          message: has no seccomp profile
          path: "spec.containers[0].securityContext.seccompProfile"
    - name: overridden by a container
      object:
        <<: *base
        spec:
          securityContext: {seccompProfile: {type: RuntimeDefault}}
          containers: [{name: app, image: app, securityContext: {seccompProfile: {type: Unconfined}}}]
      expect: fail
      violations:
        - id: unconfined
          container: app
          message: Unconfined
          path: "spec.containers[0].securityContext.seccompProfile.type"
    - name: unconfined pod, though its container is confined
      object:
        <<: *base
        spec:
          securityContext: {seccompProfile: {type: Unconfined}}
          containers: [{name: app, image: app, securityContext: {seccompProfile: {type: RuntimeDefault}}}]
      expect: fail
      violations:
        - {id: unconfined, message: the pod has, path: spec.securityContext.seccompProfile.type}
    - name: before 1.19
      parameters: {kubernetesVersion: "1.18"}
      object:
        <<: *base
        spec:
          securityContext: {seccompProfile: {type: Unconfined}}
          containers: [{name: app, image: app}]
      expect: pass
    - name: Windows from 1.25
      parameters: {kubernetesVersion: "1.25"}
      object:
        <<: *base
        spec:
          os: {name: windows}
          containers: [{name: app, image: app}]
      expect: pass
    - name: Windows before 1.25
      parameters: {kubernetesVersion: "1.24"}
      object:
        <<: *base
        spec:
          os: {name: windows}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - id: unset
          container: app
          message: has no seccomp profile
          path: "spec.containers[0].securityContext.seccompProfile"
