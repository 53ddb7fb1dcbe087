apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: external-ips}
spec:
  policy: external-ips
  cases:
    - name: none
      object: &base
        apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec: {ports: [{port: 80}]}
      expect: pass
    - name: a null list
      object:
        <<: *base
        spec: {externalIPs: null, ports: [{port: 80}]}
      expect: pass
    - name: each address
      object:
        <<: *base
        spec: {externalIPs: [192.0.2.1, "2001:db8::1"], ports: [{port: 80}]}
      expect: fail
      violations:
        - {id: external-ip, message: "192.0.2.1", path: "spec.externalIPs[0]"}
        - {id: external-ip, message: "2001:db8::1", path: "spec.externalIPs[1]"}
    - name: one of two is allowed
      parameters: {allowedIPs: [192.0.2.1]}
      object:
        <<: *base
        spec: {externalIPs: [192.0.2.1, 192.0.2.10], ports: [{port: 80}]}
      expect: fail
      violations:
        - {id: external-ip, message: "192.0.2.10", path: "spec.externalIPs[1]"}
    - name: a Service of another group
      object:
        apiVersion: example.com/v1
        kind: Service
        metadata: {name: web}
        spec: {externalIPs: [192.0.2.1], ports: [{port: 80}]}
      expect: unmatched
