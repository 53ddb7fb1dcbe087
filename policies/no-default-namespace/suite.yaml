apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: no-default-namespace}
spec:
  policy: no-default-namespace
  cases:
    - name: no namespace
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: default, message: the default namespace, path: metadata.namespace}
    - name: another namespace
      object:
        <<: *base
        metadata: {name: web, namespace: shop}
        spec:
          containers: [{name: app, image: app}]
      expect: pass
    - name: a Deployment
      object:
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: default, message: the default namespace, path: metadata.namespace}
    - name: a Service
      object:
        apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec: {ports: [{port: 80}]}
      expect: fail
      violations:
        - {id: default, message: the default namespace, path: metadata.namespace}
    - name: the Service of the API server
      object:
        apiVersion: v1
        kind: Service
        metadata: {name: kubernetes}
        spec: {ports: [{port: 80}]}
      expect: pass
    - name: a Pod with that name
      object:
        <<: *base
        metadata: {name: kubernetes}
        spec:
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: default, message: the default namespace, path: metadata.namespace}
