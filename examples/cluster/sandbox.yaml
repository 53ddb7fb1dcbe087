# Exempt by label: violations here are reported as `exempt` and never denied.
apiVersion: v1
kind: Namespace
metadata:
  name: sandbox
  labels: {parapet.dev/exempt: "true"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: prototype
  namespace: sandbox
  labels: {app.kubernetes.io/name: prototype}
spec:
  replicas: 1
  selector: {matchLabels: {app.kubernetes.io/name: prototype}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: prototype}
    spec:
      containers:
        - name: prototype
          image: registry.example.com/sandbox/prototype:latest
          ports: [{name: http, containerPort: 3000}]
