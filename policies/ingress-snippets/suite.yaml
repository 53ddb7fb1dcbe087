apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: ingress-snippets}
spec:
  policy: ingress-snippets
  cases:
    - name: no annotations
      object: &base
        apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: web}
        spec:
          rules: [{host: shop.example.com}]
      expect: pass
    - name: other annotations, and an empty snippet
      object:
        <<: *base
        metadata:
          name: web
          annotations:
            nginx.ingress.kubernetes.io/rewrite-target: /
            nginx.ingress.kubernetes.io/server-snippet: ""
            example.com/code-snippet: hello
        spec:
          rules: [{host: shop.example.com}]
      expect: pass
    - name: snippets for either controller
      object:
        <<: *base
        metadata:
          name: web
          annotations:
            nginx.ingress.kubernetes.io/configuration-snippet: "expires 1h;"
            nginx.org/location-snippets: "expires 1h;"
        spec:
          rules: [{host: shop.example.com}]
      expect: fail
      violations:
        - id: snippet
          message: configuration-snippet
          path: 'metadata.annotations["nginx.ingress.kubernetes.io/configuration-snippet"]'
        - {id: snippet, message: location-snippets, path: 'metadata.annotations["nginx.org/location-snippets"]'}
    - name: a custom prefix
      parameters: {annotationPrefixes: [edge.example.com/]}
      object:
        <<: *base
        metadata:
          name: web
          annotations:
            edge.example.com/server-snippet: "expires 1h;"
        spec:
          rules: [{host: shop.example.com}]
      expect: fail
      violations:
        - {id: snippet, message: server-snippet, path: 'metadata.annotations["edge.example.com/server-snippet"]'}
