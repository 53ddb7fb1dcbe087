# parapet check MANIFESTS -p examples/service --allow-destination http://127.0.0.1:8099
apiVersion: parapet.dev/v1alpha1
kind: Policy
metadata: {name: known-team}
spec:
  title: Belongs to a team in the directory
  remediation: set the label `team` to one that the directory lists
  match: {kinds: [apps/Deployment]}
  parameters:
    url: {type: string, default: "http://127.0.0.1:8099/owners"}
  calls:
    owner:
      http:
        url: "{{ params.url }}"
        path: ["{{ object.metadata.?labels.?team.orValue('none') }}"]
        serviceAccountToken: false
  validate:
    cel:
      validations:
        - expression: context.calls.owner.known
          message: its team is not in the directory
          path: metadata.labels.team
