# Enforce everywhere but in the namespaces of pull requests.
apiVersion: parapet.dev/v1alpha1
kind: PolicyBinding
metadata: {name: reliability}
spec:
  packs: [reliability]
  mode: enforce
  match:
    exclude:
      - namespaces: ["pr-*"]
---
# What house-rules 1.1.0 added or tightened is only audited until the pin moves.
apiVersion: parapet.dev/v1alpha1
kind: PolicyBinding
metadata: {name: house-rules}
spec:
  packs: [house-rules]
  mode: enforce
  pin:
    packs: {house-rules: 1.0.0}
---
# No shell in a payments Pod outside office hours.
apiVersion: parapet.dev/v1alpha1
kind: PolicyBinding
metadata: {name: no-exec-after-hours}
spec:
  policies: [no-exec]
  mode: enforce
  match: {namespaces: [payments]}
  schedule:
    timeZone: Europe/Berlin
    windows:
      - {hours: "18:00-08:00"}
      - {days: [Sat, Sun]}
    otherwise: audit
