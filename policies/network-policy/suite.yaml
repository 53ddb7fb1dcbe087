apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: network-policy}
spec:
  policy: network-policy
  cases:
    - name: no NetworkPolicy
      object: &base
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: ingress, message: incoming traffic, path: spec.template.metadata.labels}
    - name: one for the whole namespace
      context:
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: isolate, namespace: default}
          spec: {podSelector: {}, policyTypes: [Ingress]}
      object:
        <<: *base
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: app, image: app}]
      expect: pass
    - name: one without a selector or types
      context:
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: isolate, namespace: default}
          spec: {}
      object:
        <<: *base
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: app, image: app}]
      expect: pass
    - name: selected by an expression
      context:
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: isolate, namespace: default}
          spec: {podSelector: {matchExpressions: [{key: app, operator: In, values: [api, web]}]}}
      object:
        <<: *base
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: app, image: app}]
      expect: pass
    - name: the labels of the pods count, not those of the workload
      context:
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: isolate, namespace: default}
          spec: {podSelector: {matchLabels: {tier: front}}}
      object:
        <<: *base
        metadata: {name: web, labels: {tier: front}}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: ingress, message: incoming traffic, path: spec.template.metadata.labels}
    - name: one in another namespace
      context:
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: isolate, namespace: other}
          spec: {podSelector: {}}
      object:
        <<: *base
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: ingress, message: incoming traffic, path: spec.template.metadata.labels}
    - name: one for egress only
      context:
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: isolate, namespace: default}
          spec: {podSelector: {}, policyTypes: [Egress]}
      object:
        <<: *base
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: ingress, message: incoming traffic, path: spec.template.metadata.labels}
    - name: egress required
      parameters: {policyTypes: [Ingress, Egress]}
      context:
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: isolate, namespace: default}
          spec: {podSelector: {}, egress: []}
      object:
        <<: *base
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: egress, message: outgoing traffic, path: spec.template.metadata.labels}
    - name: egress inferred from its rules
      parameters: {policyTypes: [Ingress, Egress]}
      context:
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: isolate, namespace: default}
          spec: {podSelector: {}, egress: [{ports: [{port: 53}]}]}
      object:
        <<: *base
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: app, image: app}]
      expect: pass
    - name: one for each direction
      parameters: {policyTypes: [Ingress, Egress]}
      context:
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: isolate, namespace: default}
          spec: {podSelector: {}}
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: egress, namespace: default}
          spec: {podSelector: {}, policyTypes: [Egress]}
      object:
        <<: *base
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: app, image: app}]
      expect: pass
    - name: a CronJob without labels
      context:
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: isolate, namespace: default}
          spec: {podSelector: {matchLabels: {app: web}}}
      object:
        apiVersion: batch/v1
        kind: CronJob
        metadata: {name: web}
        spec:
          schedule: "@daily"
          jobTemplate:
            spec:
              template:
                spec:
                  restartPolicy: Never
                  containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: ingress, message: incoming traffic, path: spec.jobTemplate.spec.template.metadata.labels}
    - name: a CronJob under a default deny
      context:
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: isolate, namespace: default}
          spec: {podSelector: {}}
      object:
        apiVersion: batch/v1
        kind: CronJob
        metadata: {name: web}
        spec:
          schedule: "@daily"
          jobTemplate:
            spec:
              template:
                spec:
                  restartPolicy: Never
                  containers: [{name: app, image: app}]
      expect: pass
    - name: on the host network
      object:
        apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              hostNetwork: true
              containers: [{name: app, image: app}]
      expect: pass
    - name: a Pod is left to its workload
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers: [{name: app, image: app}]
      expect: unmatched
