apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: probe-ports}
spec:
  policy: probe-ports
  cases:
    - name: a declared name, a number and a command
      object: &pod
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers:
            - &app
              name: app
              ports: [{containerPort: 81}, {name: http, containerPort: 80}]
              readinessProbe: &http {httpGet: {port: http}}
              livenessProbe: {tcpSocket: {port: 9000}}
              startupProbe: {exec: {command: [check]}}
      expect: pass
    - name: a misspelt name
      object: {<<: *pod, spec: {containers: [{<<: *app, startupProbe: {tcpSocket: {port: htp}}}]}}
      expect: fail
      violations: [{id: unknown-port, message: container "app" has no port "htp" for its startupProbe, path: "spec.containers[0].startupProbe.tcpSocket.port"}]
    - name: another container's port
      object: {<<: *pod, spec: {containers: [*app], initContainers: [{name: proxy, restartPolicy: Always, livenessProbe: *http}]}}
      expect: fail
      violations: [{id: unknown-port, container: proxy, message: no port "http", path: "spec.initContainers[0].livenessProbe.httpGet.port"}]
