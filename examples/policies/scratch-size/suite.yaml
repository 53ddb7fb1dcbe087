apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: scratch-size}
spec:
  policy: scratch-size
  cases:
    - name: no volumes
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, image: "nginx:1.29"}]}
      expect: pass
    - name: a small limit, in another unit
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers: [{name: app, image: "nginx:1.29"}]
          volumes: [{name: tmp, emptyDir: {sizeLimit: 500Mi}}]
      expect: pass
    - name: a Deployment with no limit
      object:
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            spec:
              containers: [{name: app, image: "nginx:1.29"}]
              volumes: [{name: tmp, emptyDir: {}}]
      expect: fail
      violations:
        - path: spec.template.spec.volumes[0].emptyDir.sizeLimit
