apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: local-storage}
spec:
  policy: local-storage
  cases:
    - name: an emptyDir on disk and a hostPath
      object: &pod
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: &spec
          volumes:
            - {name: cache, emptyDir: {}}
            - {name: logs, hostPath: {path: /var/log}}
            - {name: shm, emptyDir: {medium: Memory}}
            - {name: data, persistentVolumeClaim: {claimName: data}}
      expect: fail
      violations:
        - &cache {id: local-volume, message: volume "cache" keeps data on the node, path: "spec.volumes[0]"}
        - {id: local-volume, message: volume "logs", path: "spec.volumes[1]"}
    - name: both listed as disposable
      object: {<<: *pod, metadata: {name: web, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: "cache,logs"}}}
      expect: pass
    - name: one listed, and a longer name
      object: {<<: *pod, metadata: {name: web, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: "logs,cache2"}}}
      expect: fail
      violations: [*cache]
    - name: the whole pod is safe to evict
      object: {<<: *pod, metadata: {name: web, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}}}
      expect: pass
    - name: a DaemonSet is not drained
      object: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {template: {spec: *spec}}}
      expect: pass
