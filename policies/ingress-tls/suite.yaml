apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: ingress-tls}
spec:
  policy: ingress-tls
  cases:
    - name: every host is listed
      object: &base
        apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: web}
        spec:
          tls: [{hosts: [shop.example.com], secretName: shop}]
          rules: [{host: shop.example.com}]
      expect: pass
    - name: one host is left out
      object:
        <<: *base
        spec:
          tls: [{hosts: [shop.example.com]}]
          rules: [{host: shop.example.com}, {host: api.example.com}]
      expect: fail
      violations:
        - {id: host, message: '"api.example.com"', path: "spec.rules[1].host"}
    - name: null tls
      object:
        <<: *base
        spec:
          tls: null
          rules: [{host: shop.example.com}]
      expect: fail
      violations:
        - {id: host, message: '"shop.example.com"', path: "spec.rules[0].host"}
    - name: a wildcard covers one label
      object:
        <<: *base
        spec:
          tls: [{hosts: ["*.example.com"]}]
          rules: [{host: shop.example.com}, {host: "*.example.com"}, {host: a.b.example.com}, {host: example.com}]
      expect: fail
      violations:
        - {id: host, message: '"a.b.example.com"', path: "spec.rules[2].host"}
        - {id: host, message: '"example.com"', path: "spec.rules[3].host"}
    - name: an entry without hosts covers all
      object:
        <<: *base
        spec:
          tls: [{secretName: shop}]
          rules: [{host: shop.example.com}, {}]
      expect: pass
    - name: a rule without a host
      object:
        <<: *base
        spec:
          rules: [{}]
      expect: fail
      violations:
        - {id: any-host, message: unnamed hosts, path: spec.tls}
    - name: only a default backend
      object:
        <<: *base
        spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
      expect: fail
      violations:
        - {id: any-host, message: unnamed hosts, path: spec.tls}
    - name: a certificate on the load balancer
      object:
        <<: *base
        metadata:
          name: web
          annotations:
            networking.gke.io/managed-certificates: shop
        spec:
          rules: [{host: shop.example.com}]
      expect: pass
    - name: an annotation that is turned off
      object:
        <<: *base
        metadata:
          name: web
          annotations:
            nginx.ingress.kubernetes.io/ssl-passthrough: "false"
        spec:
          rules: [{host: shop.example.com}]
      expect: fail
      violations:
        - {id: host, message: shop.example.com, path: "spec.rules[0].host"}
    - name: an ACME challenge
      object:
        <<: *base
        spec:
          rules:
            - host: shop.example.com
              http:
                paths:
                  - path: /.well-known/acme-challenge/abc
                    pathType: ImplementationSpecific
                    backend: {service: {name: web, port: {number: 80}}}
      expect: pass
    - name: an ACME challenge beside the application
      object:
        <<: *base
        spec:
          rules:
            - host: shop.example.com
              http:
                paths:
                  - path: /.well-known/acme-challenge/abc
                    pathType: ImplementationSpecific
                    backend: {service: {name: web, port: {number: 80}}}
                  - path: /
                    pathType: ImplementationSpecific
                    backend: {service: {name: web, port: {number: 80}}}
      expect: fail
      violations:
        - {id: host, message: shop.example.com, path: "spec.rules[0].host"}
