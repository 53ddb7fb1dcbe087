apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-host-namespaces}
spec:
  policy: pod-security-host-namespaces
  cases:
    - name: nothing shared
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers: [{name: app, image: app}]
      expect: pass
    - name: false or null
      object:
        <<: *base
        spec:
          hostNetwork: false
          hostPID: false
          hostIPC: null
          containers: [{name: app, image: app}]
      expect: pass
    - name: containers may share processes with each other
      object:
        <<: *base
        spec:
          shareProcessNamespace: true
          containers: [{name: app, image: app}]
      expect: pass
    - name: all three
      object:
        <<: *base
        spec:
          hostNetwork: true
          hostPID: true
          hostIPC: true
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: host-network, message: network, path: spec.hostNetwork}
        - {id: host-pid, message: processes, path: spec.hostPID}
        - {id: host-ipc, message: IPC, path: spec.hostIPC}
    - name: the template of a DaemonSet
      object:
        apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              hostPID: true
              containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: host-pid, message: processes, path: spec.template.spec.hostPID}
