apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-host-process}
spec:
  policy: pod-security-host-process
  cases:
    - name: other Windows options
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers: [{name: app, image: app, securityContext: {windowsOptions: {runAsUserName: ContainerUser}}}]
      expect: pass
    - name: hostProcess is false
      object:
        <<: *base
        spec:
          securityContext: {windowsOptions: {hostProcess: false}}
          containers: [{name: app, image: app, securityContext: {windowsOptions: {hostProcess: false}}}]
      expect: pass
    - name: set on the pod
      object:
        <<: *base
        spec:
          hostNetwork: true
          securityContext: {windowsOptions: {hostProcess: true}}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - id: host-process
          message: the pod runs as a Windows host process
          path: spec.securityContext.windowsOptions.hostProcess
    - name: set on a container
      object:
        <<: *base
        spec:
          hostNetwork: true
          containers: [{name: app, image: app, securityContext: {windowsOptions: {hostProcess: true}}}]
      expect: fail
      violations:
        - id: host-process
          container: app
          message: host process
          path: "spec.containers[0].securityContext.windowsOptions.hostProcess"
