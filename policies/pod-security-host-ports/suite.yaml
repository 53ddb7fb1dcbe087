apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-host-ports}
spec:
  policy: pod-security-host-ports
  cases:
    - name: container ports only
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers: [{name: app, image: app, ports: [{containerPort: 8080}]}]
      expect: pass
    - name: zero and null mean none
      object:
        <<: *base
        spec:
          initContainers: [{name: setup, image: setup, ports: null}]
          containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 0}]}]
      expect: pass
    - name: host ports
      object:
        <<: *base
        spec:
          initContainers: [{name: setup, image: setup, ports: [{containerPort: 53, hostPort: 53}]}]
          containers: [{name: app, image: app, ports: [{containerPort: 80}, {containerPort: 443, hostPort: 8443}]}]
      expect: fail
      violations:
        - {id: host-port, container: app, message: port 8443, path: "spec.containers[0].ports[1].hostPort"}
        - {id: host-port, container: setup, message: port 53, path: "spec.initContainers[0].ports[0].hostPort"}
    - name: on the host network every port is a host port
      object:
        <<: *base
        spec:
          hostNetwork: true
          containers: [{name: app, image: app, ports: [{containerPort: 9100}]}]
      expect: fail
      violations:
        - {id: host-port, container: app, message: port 9100, path: "spec.containers[0].ports[0].hostPort"}
