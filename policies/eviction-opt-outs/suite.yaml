apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: eviction-opt-outs}
spec:
  policy: eviction-opt-outs
  cases:
    - name: opting in
      object: &pod
        apiVersion: v1
        kind: Pod
        metadata: {name: web, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true", karpenter.sh/do-not-disrupt: "false"}}
        spec: {}
      expect: pass
    - name: opting out
      object: &pinned
        <<: *pod
        metadata: &metadata {name: web, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false", karpenter.sh/do-not-disrupt: "true"}}
        spec: {restartPolicy: Never}
      expect: fail
      violations:
        - {id: opts-out, message: safe-to-evict is false, path: 'metadata.annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"]'}
        - {id: opts-out, message: do-not-disrupt is true, path: 'metadata.annotations["karpenter.sh/do-not-disrupt"]'}
    - name: a Pod that runs once, where allowed
      parameters: {allowRunOnce: true}
      object: *pinned
      expect: pass
    - name: a finished Pod
      object: {<<: *pinned, status: {phase: Failed}}
      expect: pass
    - name: only Karpenter heeds a DaemonSet
      parameters: {allowRunOnce: true}
      object: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {template: {metadata: *metadata, spec: {}}}}
      expect: fail
      violations: [{id: opts-out, message: do-not-disrupt, path: 'spec.template.metadata.annotations["karpenter.sh/do-not-disrupt"]'}]
