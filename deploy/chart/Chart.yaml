apiVersion: v2
name: parapet
description: Keeps Kubernetes clusters inside guardrails, with an admission webhook, a live audit and a dashboard
type: application
version: 0.1.0
appVersion: 0.1.0
# The webhooks use matchConditions.
kubeVersion: ">=1.28.0-0"
keywords: [admission, audit, policy, rego]
annotations:
  artifacthub.io/license: Apache-2.0
