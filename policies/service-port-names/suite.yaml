apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: service-port-names}
spec:
  policy: service-port-names
  cases:
    - name: named
      object: &service {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}
      expect: pass
    - name: unnamed
      object: {<<: *service, spec: {ports: [{port: 80}]}}
      expect: fail
      violations: [{id: unnamed, message: port 80 has no name, path: "spec.ports[0]"}]
    - name: headless, with no ports
      object: {<<: *service, spec: {clusterIP: None}}
      expect: pass
    - name: an alias in DNS
      object: {<<: *service, spec: {type: ExternalName, externalName: db.example, ports: [{port: 5432}]}}
      expect: pass
    - name: a Service of another group
      object: {<<: *service, apiVersion: serving.example.com/v1, spec: {ports: [{port: 80}]}}
      expect: unmatched
