# Locked: no label, and no Exception from a unit or a cluster, lifts it.
apiVersion: parapet.dev/v1alpha1
kind: PolicyBinding
metadata: {name: baseline}
spec:
  packs: [pod-security-baseline]
  mode: enforce
  locked: true
