# Two policies of this folder and one of the library, under one name and version.
apiVersion: parapet.dev/v1alpha1
kind: Pack
metadata: {name: house-rules}
spec:
  title: House rules
  description: What the platform team asks of every workload.
  version: 1.1.0
  kubernetes: ">=1.30"
  policies:
    - name: allowed-registries
      parameters: {registries: [registry.example.com]}
    - name: replica-cap
      parameters: {maximum: 20}
      earlier:
        - {before: 1.1.0, parameters: {maximum: 50}}
    - name: scratch-size
      since: 1.1.0
