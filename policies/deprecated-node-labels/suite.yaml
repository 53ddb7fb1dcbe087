apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: deprecated-node-labels}
spec:
  policy: deprecated-node-labels
  cases:
    - name: current labels
      object: &pod {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeSelector: {kubernetes.io/os: linux}}}
      expect: pass
    - name: a node selector requires the old label even beside the new
      object: {<<: *pod, spec: {nodeSelector: {kubernetes.io/os: linux, beta.kubernetes.io/os: linux}}}
      expect: fail
      violations: [{id: deprecated, message: node label beta.kubernetes.io/os is deprecated, path: 'spec.nodeSelector["beta.kubernetes.io/os"]'}]
    - name: topology keys
      object:
        <<: *pod
        spec:
          topologySpreadConstraints: [&zone {topologyKey: failure-domain.beta.kubernetes.io/zone}]
          affinity:
            podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [*zone]}
            podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: *zone}]}
      expect: fail
      violations:
        - {id: deprecated, message: /zone, path: "spec.topologySpreadConstraints[0].topologyKey"}
        - {id: deprecated, message: /zone, path: "spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[0]"}
        - {id: deprecated, message: /zone, path: "spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[0]"}
    - name: node affinity
      object:
        <<: *pod
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [&master {matchExpressions: [{key: node-role.kubernetes.io/master, operator: Exists}]}]
              preferredDuringSchedulingIgnoredDuringExecution:
                - {weight: 1, preference: {matchExpressions: [{key: beta.kubernetes.io/arch, operator: In, values: [arm64]}]}}
      expect: fail
      violations:
        - {id: deprecated, message: /master, path: "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0]"}
        - {id: deprecated, message: /arch, path: "spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0]"}
    - name: old and new as alternatives
      object:
        <<: *pod
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [*master, {matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]}]
      expect: pass
