apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: default-zone-spread}
spec:
  policy: default-zone-spread
  cases:
    - name: a Deployment's Pod
      object: &pod
        apiVersion: v1
        kind: Pod
        metadata: &metadata
          generateName: web-5d9c-
          labels: &labels {app: web, pod-template-hash: 5d9c}
          ownerReferences: [&owner {apiVersion: apps/v1, kind: ReplicaSet, name: web-5d9c, uid: "1", controller: true}]
        spec: &spec {containers: [{name: app, image: app:1}]}
      expect: mutated
      result:
        spec:
          topologySpreadConstraints:
            - &zones {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: *labels}}
            - {<<: *zones, topologyKey: kubernetes.io/hostname}
    - name: a constraint of its own
      object: {<<: *pod, spec: {<<: *spec, topologySpreadConstraints: [{<<: *zones, topologyKey: example.com/rack}]}}
      expect: unchanged
    - name: a StatefulSet's Pod is selected without the labels that tell it from its siblings
      parameters: {topologyKeys: [example.com/rack], maxSkew: 2, whenUnsatisfiable: DoNotSchedule}
      object:
        <<: *pod
        metadata:
          name: db-0
          labels: {app: db, apps.kubernetes.io/pod-index: "0", controller-revision-hash: db-7f, statefulset.kubernetes.io/pod-name: db-0}
          ownerReferences: [{<<: *owner, kind: StatefulSet, name: db}]
      expect: mutated
      patch:
        - op: add
          path: /spec/topologySpreadConstraints
          value: [{topologyKey: example.com/rack, maxSkew: 2, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db}}}]
    - name: an anti-affinity
      object: {<<: *pod, spec: {<<: *spec, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]}}}}
      expect: unchanged
    - name: a node of its own
      object: {<<: *pod, spec: {<<: *spec, nodeName: node-1}}
      expect: unchanged
    - name: a DaemonSet's Pod
      object: {<<: *pod, metadata: {<<: *metadata, ownerReferences: [{<<: *owner, kind: DaemonSet}]}}
      expect: unchanged
    - name: a bare Pod
      object: {<<: *pod, metadata: {name: tool, labels: *labels}}
      expect: unchanged
    - name: no label to select by
      object: {<<: *pod, metadata: {name: web, ownerReferences: [*owner]}}
      expect: unchanged
