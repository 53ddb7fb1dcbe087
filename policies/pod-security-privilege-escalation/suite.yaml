apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-privilege-escalation}
spec:
  policy: pod-security-privilege-escalation
  cases:
    - name: forbidden
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers: [{name: app, image: app, securityContext: {allowPrivilegeEscalation: false}}]
      expect: pass
    - name: unset, null or true
      object:
        <<: *base
        spec:
          initContainers: [{name: setup, image: setup, securityContext: {allowPrivilegeEscalation: null}}]
          containers: [{name: app, image: app}]
          ephemeralContainers: [{name: debug, image: debug, securityContext: {allowPrivilegeEscalation: true}}]
      expect: fail
      violations:
        - id: allowed
          container: app
          message: does not set allowPrivilegeEscalation
          path: "spec.containers[0].securityContext.allowPrivilegeEscalation"
        - id: allowed
          container: setup
          message: allowPrivilegeEscalation
          path: "spec.initContainers[0].securityContext.allowPrivilegeEscalation"
        - id: allowed
          container: debug
          message: allowPrivilegeEscalation
          path: "spec.ephemeralContainers[0].securityContext.allowPrivilegeEscalation"
    - name: before 1.8
      parameters: {kubernetesVersion: "1.7"}
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app}]
      expect: pass
    - name: from 1.8
      parameters: {kubernetesVersion: "1.8"}
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - id: allowed
          container: app
          message: does not set allowPrivilegeEscalation
          path: "spec.containers[0].securityContext.allowPrivilegeEscalation"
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
        - id: allowed
          container: app
          message: does not set allowPrivilegeEscalation
          path: "spec.containers[0].securityContext.allowPrivilegeEscalation"
