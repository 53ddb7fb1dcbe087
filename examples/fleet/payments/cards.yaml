apiVersion: parapet.dev/v1alpha1
kind: PolicyBinding
metadata: {name: cards}
spec:
  packs: [pci-dss]
  mode: warn
