apiVersion: parapet.dev/v1alpha1
kind: PolicyBinding
metadata: {name: availability}
spec:
  policies: [probes, minimum-replicas]
  mode: enforce
  parameters:
    minimum-replicas: {minimum: 3}
  exceptions: {maxLifetime: 30d}
