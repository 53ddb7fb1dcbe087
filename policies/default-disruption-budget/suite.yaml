apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: default-disruption-budget}
spec:
  policy: default-disruption-budget
  cases:
    - name: two replicas and no budget
      object: &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec: &spec
          replicas: 2
          selector: &selector {matchLabels: {app: web}}
          template: {metadata: {labels: {app: web, tier: front}}, spec: {containers: [{name: app, image: app:1}]}}
      expect: generated
      generated:
        - kind: PodDisruptionBudget
          metadata: {name: web-deployment, namespace: default}
          spec: {selector: *selector, maxUnavailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow}
    - name: one replica
      object: {<<: *web, spec: {<<: *spec, replicas: 1}}
      expect: unchanged
    - name: a StatefulSet of the same name, with a percentage
      parameters: {maxUnavailable: 25%}
      object: {<<: *web, kind: StatefulSet}
      expect: generated
      generated: [{metadata: {name: web-statefulset}, spec: {maxUnavailable: 25%}}]
    - name: another budget selects the template's labels
      context: [&budget {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: front}, spec: {selector: {matchLabels: {tier: front}}}}]
      object: *web
      expect: unchanged
    - name: budgets for other pods, for none, and in another namespace
      context:
        - {<<: *budget, spec: {selector: {matchLabels: {app: web, tier: back}}}}
        - {<<: *budget, metadata: {name: none}, spec: {maxUnavailable: 1}}
        - {<<: *budget, metadata: {name: front, namespace: other}}
      object: *web
      expect: generated
    - name: its own budget is still wanted
      context:
        - &own
          <<: *budget
          metadata: &marks
            name: web-deployment
            labels: {parapet.dev/generated: "true"}
            annotations: {parapet.dev/generated-by: default-disruption-budget}
          spec: {selector: *selector}
      object: *web
      expect: generated
    - name: its own budget is withdrawn for another
      context: [*own, *budget]
      object: *web
      expect: unchanged
    - name: someone else's budget of that name
      context: [{<<: *own, metadata: {name: web-deployment}}]
      object: *web
      expect: unchanged
    - name: a budget generated for another workload selects these pods
      context:
        - *own
        - {<<: *budget, metadata: {<<: *marks, name: www-deployment}}
        - {<<: *web, metadata: {name: www}, spec: {<<: *spec, selector: {matchLabels: {tier: front}}, template: {metadata: {labels: {tier: front}}, spec: {containers: [{name: app, image: app:1}]}}}}
      object: *web
      expect: unchanged
    - name: of two workloads that select each other's pods, the first keeps its budget
      context: [*own, &twins {<<: *own, metadata: {<<: *marks, name: www-deployment}}, &twin {<<: *web, metadata: {name: www}}]
      object: *web
      expect: generated
    - name: and the second gives way
      context: [*own, *twins, *web]
      object: *twin
      expect: unchanged
    - name: the longest name
      object: {<<: *web, kind: StatefulSet, metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}
      expect: generated
      generated: [{metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-32859a3ab6-statefulset}}]
