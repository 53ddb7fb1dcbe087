apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: no-persistent-volumes}
spec:
  policy: no-persistent-volumes
  cases:
    - name: volumes that hold no state
      object: &pod
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          volumes:
            - {name: tmp, emptyDir: {}}
            - {name: config, configMap: {name: web}}
            - {name: labels, downwardAPI: {}}
            - {name: keys, csi: {driver: secrets.example.com}}
      expect: pass
    - name: no volumes
      object: {<<: *pod, spec: {}}
      expect: pass
    - name: a claim, a generic ephemeral volume, a disk and a share
      object:
        <<: *pod
        spec:
          volumes:
            - {name: data, persistentVolumeClaim: {claimName: data}}
            - {name: scratch, ephemeral: {volumeClaimTemplate: {spec: {}}}}
            - {name: disk, gcePersistentDisk: {pdName: disk}}
            - {name: share, nfs: {server: nfs.example, path: /}}
      expect: fail
      violations:
        - {id: persistent-volume, message: 'volume "data" is persistent storage (persistentVolumeClaim)', path: "spec.volumes[0]"}
        - {id: persistent-volume, message: (ephemeral), path: "spec.volumes[1]"}
        - {id: persistent-volume, message: (gcePersistentDisk), path: "spec.volumes[2]"}
        - {id: persistent-volume, message: (nfs), path: "spec.volumes[3]"}
    - name: a StatefulSet's claim templates
      object:
        apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db}
        spec: {template: {spec: {volumes: [{name: tmp, emptyDir: {}}]}}, volumeClaimTemplates: [{metadata: {name: data}}]}
      expect: fail
      violations: [{id: persistent-volume, message: 'volume "data"', path: "spec.volumeClaimTemplates[0]"}]
