apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: fleet-spread}
spec:
  policy: fleet-spread
  context:
    - &node
      apiVersion: v1
      kind: Node
      metadata: {name: east-1, labels: {topology.kubernetes.io/region: east, topology.kubernetes.io/zone: "1"}}
    - {<<: *node, metadata: {name: east-2, labels: {topology.kubernetes.io/region: east, topology.kubernetes.io/zone: "2"}}}
    - {<<: *node, metadata: {name: west-1, labels: {topology.kubernetes.io/region: west, topology.kubernetes.io/zone: "1"}}}
    - {<<: *node, metadata: {name: bare}}
    - &pod {apiVersion: v1, kind: Pod, metadata: {name: web-0, labels: &labels {app: web}}, spec: {nodeName: east-1}}
  cases:
    - name: two zones
      object: &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec: &spec {replicas: 2, selector: {matchLabels: *labels}}
        status: {observedGeneration: 1}
      context: [&second {<<: *pod, metadata: {name: web-1, labels: *labels}, spec: {nodeName: east-2}}]
      expect: pass
    - name: one zone
      object: {<<: *web, kind: StatefulSet}
      context: [{<<: *second, spec: {nodeName: east-1}}]
      expect: fail
      violations: &one-zone [{id: too-few-zones, message: "runs in 1 zone (east/1), at least 2 required"}]
    - name: one zone name in two regions
      parameters: {minRegions: 2}
      object: *web
      context: [{<<: *second, spec: {nodeName: west-1}}]
      expect: pass
    - name: pods that do not count
      object: *web
      context:
        - {<<: *second, metadata: {name: api, labels: {app: api}}}
        - {<<: *second, metadata: {name: unlabelled}}
        - {<<: *second, metadata: {name: elsewhere, namespace: other, labels: *labels}}
        - {<<: *second, metadata: {name: leaving, labels: *labels, deletionTimestamp: "2026-01-01T00:00:00Z"}}
        - {<<: *second, metadata: {name: done, labels: *labels}, status: {phase: Succeeded}}
        - {<<: *second, metadata: {name: evicted, labels: *labels}, status: {phase: Failed}}
        - {<<: *second, metadata: {name: unscheduled, labels: *labels}, spec: {}}
      expect: fail
      violations: *one-zone
    - name: a node without labels adds no zone or region
      parameters: {minRegions: 2, minClusters: 2}
      object: *web
      context: [{<<: *second, spec: {nodeName: bare}}]
      expect: fail
      violations:
        - {id: too-few-zones}
        - {id: too-few-regions, message: "runs in 1 region (east), at least 2 required"}
        - {id: too-few-clusters, message: "runs in 1 cluster (local), at least 2 required"}
    - name: no pods
      object: {<<: *web, spec: {selector: {matchExpressions: [{key: app, operator: In, values: [api]}]}}}
      expect: fail
      violations:
        - {id: too-few-zones, message: "runs in 0 zones, at least 2 required"}
        - {id: too-few-regions}
        - {id: too-few-clusters}
    - name: switched off
      object: &stopped {<<: *web, spec: {<<: *spec, replicas: 0}}
      expect: pass
    - name: being created
      object: {<<: *web, status: {}}
      expect: pass
    - name: being switched on
      object: *web
      request: {operation: UPDATE, oldObject: *stopped}
      expect: unmatched
