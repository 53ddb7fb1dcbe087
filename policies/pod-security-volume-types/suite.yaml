apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-volume-types}
spec:
  policy: pod-security-volume-types
  cases:
    - name: every allowed type
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          volumes:
            - {name: a, configMap: {name: web}}
            - {name: b, csi: {driver: csi.example.com}}
            - {name: c, downwardAPI: {}}
            - {name: d, emptyDir: {}}
            - {name: e, ephemeral: {volumeClaimTemplate: {spec: {}}}}
            - {name: f, image: {reference: assets}}
            - {name: g, persistentVolumeClaim: {claimName: web}}
            - {name: h, projected: {}}
            - {name: i, secret: {secretName: web}}
          containers: [{name: app, image: app}]
      expect: pass
    - name: a volume without a source is an emptyDir
      object:
        <<: *base
        spec:
          volumes: [{name: tmp}, {name: cache, nfs: null}]
          containers: [{name: app, image: app}]
      expect: pass
    - name: null volumes
      object:
        <<: *base
        spec:
          volumes: null
          containers: [{name: app, image: app}]
      expect: pass
    - name: inline storage and host paths
      object:
        <<: *base
        spec:
          volumes: [{name: data, nfs: {server: files, path: /}}, {name: logs, hostPath: {path: /var/log}}]
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: restricted-type, message: '"data" is of type nfs', path: "spec.volumes[0].nfs"}
        - {id: restricted-type, message: '"logs" is of type hostPath', path: "spec.volumes[1].hostPath"}
