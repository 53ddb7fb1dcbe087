apiVersion: parapet.dev/v1alpha1
kind: Pack
metadata: {name: reliability}
spec:
  title: Reliability
  description: Workloads that stay up through rollouts, node drains and the loss of a node.
  version: 1.0.0
  kubernetes: ">=1.24, <=1.37"
  policies:
    - name: requests-and-limits
    - name: probes
    - name: disruption-budget
    - name: minimum-replicas
    - name: image-tag
    - name: resource-units
    - name: probe-ports
    - name: budget-allows-drain
    - name: overlapping-budgets
    - name: zone-spread
    - name: no-bare-pods
    - name: autoscaler-sanity
    - name: rollout-strategy
    - name: job-deadline
      parameters: {cronJobsOnly: true}
