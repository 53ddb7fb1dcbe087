apiVersion: parapet.dev/v1alpha1
kind: Policy
metadata: {name: image-pull-secrets}
spec:
  title: Gets the registry's pull secrets
  description: >-
    Pods can pull from a private registry without every chart naming its credentials. The secrets are
    added after the Pod's own, and must be in its namespace, where `clone-pull-secret` can put them.
    Mirror Pods, which may not refer to a Secret, are left alone.
  severity: low
  remediation: list the secret under imagePullSecrets, in the Pod or its service account
  match: {kinds: [Pod]}
  parameters:
    secrets:
      type: array
      minItems: 1
      items: {type: string, pattern: "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"}
      description: The names of the Secrets
  mutate:
    when: "!('kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({}))"
    default:
      spec:
        imagePullSecrets: "{{ params.secrets.map(secret, {'name': secret}) }}"
