apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: removed-volume-types}
spec:
  policy: removed-volume-types
  cases:
    - name: removed after the next minor, or redirected to CSI
      parameters: {kubernetesVersion: "1.29"}
      object: &pod
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {volumes: [{name: disk, gcePersistentDisk: {pdName: disk}}, {name: data, rbd: {image: data}}, {name: code, gitRepo: {repository: code}}]}
      expect: pass
    - name: removed in the next minor
      parameters: {kubernetesVersion: "1.30"}
      object: *pod
      expect: fail
      violations: [&rbd {id: removed, message: 'volume "data" is of type rbd, which stops working in 1.31', path: "spec.volumes[1].rbd"}]
    - name: a further target
      parameters: {kubernetesVersion: "1.29", targetVersion: "1.33"}
      object: *pod
      expect: fail
      violations: [*rbd, {id: removed, message: gitRepo, path: "spec.volumes[2].gitRepo"}]
    - name: a PersistentVolume
      object: &volume {apiVersion: v1, kind: PersistentVolume, metadata: {name: share}, spec: {glusterfs: {path: share}}}
      expect: fail
      violations: [{id: removed, message: type glusterfs stops working in 1.26, path: spec.glusterfs}]
    - name: a PersistentVolume on CSI
      object: {<<: *volume, spec: {csi: {driver: rbd.example.com}}}
      expect: pass
