apiVersion: parapet.dev/v1alpha1
kind: Policy
metadata: {name: namespace-labels}
spec:
  title: Gets its namespace's labels
  description: >-
    Cost reports, logs and alerts find a Pod's owner by the Pod's own labels. This copies the chosen
    labels from the namespace when the Pod is created. A label that the Pod has keeps its value, so
    do not base access on these.
  severity: low
  remediation: add the label to the Pod's template
  match: {kinds: [Pod]}
  parameters:
    labels:
      type: array
      minItems: 1
      items: {type: string, minLength: 1}
      default: [team]
      description: The keys of the labels to copy
  mutate:
    default:
      metadata:
        labels: "{{ namespaceObject.metadata.?labels.orValue({}).transformMap(key, value, key in params.labels, value) }}"
