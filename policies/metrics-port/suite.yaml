apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: metrics-port}
spec:
  policy: metrics-port
  cases:
    - name: a named port on a sidecar
      object: &pod
        apiVersion: v1
        kind: Pod
        metadata: {name: web, annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}}
        spec:
          containers: [&app {name: app, ports: [{name: http, containerPort: 80}]}]
          initContainers: [{name: exporter, restartPolicy: Always, ports: [{name: metrics, containerPort: 9090}]}]
      expect: pass
    - name: declared only for UDP
      object: {<<: *pod, spec: {containers: [*app, {name: statsd, ports: [{name: metrics, containerPort: 9090, protocol: UDP}]}]}}
      expect: fail
      violations: [{id: undeclared, message: no container declares metrics port 9090, path: 'metadata.annotations["prometheus.io/port"]'}]
    - name: declared without a name
      object: {<<: *pod, spec: {containers: [{name: app, ports: [{containerPort: 80}, {containerPort: 9090}]}]}}
      expect: fail
      violations: [{id: unnamed, message: container "app" does not name metrics port 9090, path: "spec.containers[0].ports[1]"}]
    - name: found by its name alone
      object: {<<: *pod, metadata: &portless {name: web, annotations: {prometheus.io/scrape: "true"}}}
      expect: pass
    - name: nothing says which port
      object: {<<: *pod, metadata: *portless, spec: {containers: [*app]}}
      expect: fail
      violations: [{id: unidentified, message: which port serves metrics, path: 'metadata.annotations["prometheus.io/scrape"]'}]
    - name: not scraped
      object: {<<: *pod, metadata: {name: web, annotations: {prometheus.io/scrape: "false", prometheus.io/port: "1"}}}
      expect: pass
