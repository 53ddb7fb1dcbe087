apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-host-probes}
spec:
  policy: pod-security-host-probes
  cases:
    - name: no host, or an empty one
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers:
            - name: app
              image: app
              livenessProbe: {httpGet: {port: 80}}
              readinessProbe: {tcpSocket: {host: "", port: 80}}
              startupProbe: null
              lifecycle: {preStop: {exec: {command: [drain]}}}
      expect: pass
    - name: probes
      parameters: {kubernetesVersion: "1.34"}
      object:
        <<: *base
        spec:
          containers:
            - name: app
              image: app
              livenessProbe: {httpGet: {host: db.example, port: 80}}
              readinessProbe: {tcpSocket: {host: db.example, port: 80}}
              startupProbe: {httpGet: {host: localhost, port: 80}}
      expect: fail
      violations:
        - id: probe-host
          container: app
          message: 'host "db.example"'
          path: "spec.containers[0].livenessProbe.httpGet.host"
        - id: probe-host
          container: app
          message: 'host "db.example"'
          path: "spec.containers[0].readinessProbe.tcpSocket.host"
        - id: probe-host
          container: app
          message: 'host "localhost"'
          path: "spec.containers[0].startupProbe.httpGet.host"
    - name: the hooks of a sidecar
      object:
        <<: *base
        spec:
          initContainers:
            - name: setup
              image: setup
              restartPolicy: Always
              lifecycle:
                postStart: {httpGet: {host: db.example, port: 80}}
                preStop: {tcpSocket: {host: db.example, port: 80}}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - id: hook-host
          container: setup
          message: lifecycle.postStart
          path: "spec.initContainers[0].lifecycle.postStart.httpGet.host"
        - id: hook-host
          container: setup
          message: lifecycle.preStop
          path: "spec.initContainers[0].lifecycle.preStop.tcpSocket.host"
    - name: before 1.34
      parameters: {kubernetesVersion: "1.33"}
      object:
        <<: *base
        spec:
          containers:
            - name: app
              image: app
              livenessProbe: {httpGet: {host: db.example, port: 80}}
              lifecycle: {preStop: {httpGet: {host: db.example, port: 80}}}
      expect: pass
