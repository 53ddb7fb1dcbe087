apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-capabilities-restricted}
spec:
  policy: pod-security-capabilities-restricted
  cases:
    - name: all dropped
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          initContainers: [{name: setup, image: setup, securityContext: {capabilities: {drop: [ALL], add: null}}}]
          containers:
            - name: app
              image: app
              securityContext: {capabilities: {drop: [NET_RAW, ALL], add: [NET_BIND_SERVICE]}}
      expect: pass
    - name: nothing dropped
      parameters: {kubernetesVersion: "1.22"}
      object:
        <<: *base
        spec:
          initContainers: [{name: setup, image: setup, securityContext: {capabilities: {drop: null}}}]
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - id: not-dropped
          container: app
          message: does not drop ALL
          path: "spec.containers[0].securityContext.capabilities.drop"
        - id: not-dropped
          container: setup
          message: does not drop ALL
          path: "spec.initContainers[0].securityContext.capabilities.drop"
    - name: lower case does not count
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app, securityContext: {capabilities: {drop: [all]}}}]
      expect: fail
      violations:
        - id: not-dropped
          container: app
          message: does not drop ALL
          path: "spec.containers[0].securityContext.capabilities.drop"
    - name: another capability added back
      object:
        <<: *base
        spec:
          containers:
            - name: app
              image: app
              securityContext: {capabilities: {drop: [ALL], add: [NET_BIND_SERVICE, CHOWN]}}
      expect: fail
      violations:
        - {id: added, container: app, message: CHOWN, path: "spec.containers[0].securityContext.capabilities.add[1]"}
    - name: before 1.22
      parameters: {kubernetesVersion: "1.21"}
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app, securityContext: {capabilities: {add: [CHOWN]}}}]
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
        - id: not-dropped
          container: app
          message: does not drop ALL
          path: "spec.containers[0].securityContext.capabilities.drop"
