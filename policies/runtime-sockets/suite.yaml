apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: runtime-sockets}
spec:
  policy: runtime-sockets
  cases:
    - name: other host paths
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          volumes:
            - {name: a, hostPath: {path: /var/log}}
            - {name: b, hostPath: {path: /run/contain}}
            - {name: c, hostPath: {path: /run/udev}}
          containers: [{name: app, image: app}]
      expect: pass
    - name: null volumes
      object:
        <<: *base
        spec:
          volumes: null
          containers: [{name: app, image: app}]
      expect: pass
    - name: a socket, however it is spelt
      object:
        <<: *base
        spec:
          volumes:
            - {name: a, hostPath: {path: /var/run/docker.sock}}
            - {name: b, hostPath: {path: //run/./containerd/containerd.sock}}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: socket, message: "/var/run/docker.sock", path: "spec.volumes[0].hostPath.path"}
        - {id: socket, message: containerd.sock, path: "spec.volumes[1].hostPath.path"}
    - name: a folder above one
      object:
        <<: *base
        spec:
          volumes:
            - {name: a, hostPath: {path: /run/crio/}}
            - {name: b, hostPath: {path: /var/run}}
            - {name: c, hostPath: {path: /}}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: socket, message: 'volume "a"', path: "spec.volumes[0].hostPath.path"}
        - {id: socket, message: 'volume "b"', path: "spec.volumes[1].hostPath.path"}
        - {id: socket, message: 'volume "c"', path: "spec.volumes[2].hostPath.path"}
    - name: a socket in another place
      parameters: {sockets: [/opt/runtime/api.sock]}
      object:
        <<: *base
        spec:
          volumes:
            - {name: a, hostPath: {path: /opt/runtime}}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: socket, message: "/opt/runtime", path: "spec.volumes[0].hostPath.path"}
