apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-host-path}
spec:
  policy: pod-security-host-path
  cases:
    - name: other volumes
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          volumes: [{name: tmp, emptyDir: {}}, {name: data, nfs: {server: files, path: /}}]
          containers: [{name: app, image: app}]
      expect: pass
    - name: null volumes
      object:
        <<: *base
        spec:
          volumes: null
          containers: [{name: app, image: app}]
      expect: pass
    - name: a null hostPath
      object:
        <<: *base
        spec:
          volumes: [{name: tmp, emptyDir: {}, hostPath: null}]
          containers: [{name: app, image: app}]
      expect: pass
    - name: each host path, mounted or not
      object:
        <<: *base
        spec:
          volumes:
            - {name: tmp, emptyDir: {}}
            - {name: logs, hostPath: {path: /var/log}}
            - {name: root, hostPath: {path: /}}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: host-path, message: 'volume "logs" mounts "/var/log"', path: "spec.volumes[1].hostPath"}
        - {id: host-path, message: 'volume "root" mounts "/"', path: "spec.volumes[2].hostPath"}
