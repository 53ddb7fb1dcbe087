apiVersion: parapet.dev/v1alpha1
kind: Policy
metadata: {name: signed-images}
spec:
  title: Runs only signed images
  description: >-
    Whoever can push to a registry decides what a tag runs. This admits an image under `images` only
    with a cosign signature by `publicKey`, and when enforced pins each Pod's tag to the digest that
    was verified. Other images are not looked at: confine them with `allowed-registries`.
  severity: high
  remediation: sign the image with `cosign sign --key`
  match: {kinds: [Pod]}
  parameters:
    images:
      type: array
      minItems: 1
      items: {type: string}
      description: Patterns of repositories, such as registry.example.com/team/*
    publicKey:
      type: [string, object]
      description: "PEM text, or {file: PATH}, {secret: NAMESPACE/NAME/KEY} or {configMap: NAMESPACE/NAME/KEY}"
  verifyImages:
    - images: "{{ params.images }}"
      signers: [{key: "{{ params.publicKey }}"}]
