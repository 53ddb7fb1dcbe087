apiVersion: parapet.dev/v1alpha1
kind: Policy
metadata: {name: scratch-size}
spec:
  title: Caps its scratch space
  description: An emptyDir without a size limit can fill the node's disk.
  severity: low
  remediation: set sizeLimit on the emptyDir
  match: {kinds: [Pod]}
  parameters:
    maximum: {type: string, default: 2Gi, description: The largest sizeLimit allowed}
  validate:
    pattern:
      spec:
        =(volumes):
          - =(emptyDir):
              sizeLimit: "<={{ parameters.maximum }}"
