apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-capabilities}
spec:
  policy: pod-security-capabilities
  cases:
    - name: nothing added
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          initContainers: [{name: setup, image: setup, securityContext: {capabilities: {add: null}}}]
          containers: [{name: app, image: app, securityContext: {capabilities: {drop: [ALL]}}}]
      expect: pass
    - name: every allowed capability
      object:
        <<: *base
        spec:
          initContainers:
            - name: setup
              image: setup
              securityContext: {capabilities: {add: [NET_BIND_SERVICE, SETFCAP, SETGID, SETPCAP, SETUID, SYS_CHROOT]}}
          containers:
            - name: app
              image: app
              securityContext: {capabilities: {add: [AUDIT_WRITE, CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, MKNOD]}}
      expect: pass
    - name: one violation for each capability
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app, securityContext: {capabilities: {add: [CHOWN, NET_RAW, SYS_ADMIN]}}}]
      expect: fail
      violations:
        - {id: added, container: app, message: NET_RAW, path: "spec.containers[0].securityContext.capabilities.add[1]"}
        - id: added
          container: app
          message: SYS_ADMIN
          path: "spec.containers[0].securityContext.capabilities.add[2]"
    - name: names are compared exactly
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app}]
          ephemeralContainers:
            - name: debug
              image: debug
              securityContext: {capabilities: {add: [chown, CAP_CHOWN, ALL]}}
      expect: fail
      violations:
        - id: added
          container: debug
          message: capability chown
          path: "spec.ephemeralContainers[0].securityContext.capabilities.add[0]"
        - id: added
          container: debug
          message: capability CAP_CHOWN
          path: "spec.ephemeralContainers[0].securityContext.capabilities.add[1]"
        - id: added
          container: debug
          message: capability ALL
          path: "spec.ephemeralContainers[0].securityContext.capabilities.add[2]"
