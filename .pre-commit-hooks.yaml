# Manifests are each other's context, so the hook takes folders in `args`, not the changed files.
- id: parapet-check
  name: Check manifests against Parapet's guardrails
  entry: parapet check
  language: rust
  args: [.]
  files: \.(ya?ml|json|rego)$
  pass_filenames: false
