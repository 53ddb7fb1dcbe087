apiVersion: parapet.dev/v1alpha1
kind: Pack
metadata: {name: security}
spec:
  title: Security
  description: Rules against the usual ways out of a container, into a cluster and across tenants.
  version: 1.0.0
  kubernetes: ">=1.24, <=1.37"
  policies:
    - {name: security-context}
