apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-privileged}
spec:
  policy: pod-security-privileged
  cases:
    - name: no security context
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers: [{name: app, image: app}]
      expect: pass
    - name: privileged is false or null
      object:
        <<: *base
        spec:
          initContainers: [{name: setup, image: setup, securityContext: {privileged: null}}]
          containers: [{name: app, image: app, securityContext: {privileged: false}}]
      expect: pass
    - name: every sort of container
      object:
        <<: *base
        spec:
          initContainers: [{name: setup, image: setup, securityContext: {privileged: true}}]
          containers: [{name: app, image: app, securityContext: {privileged: true}}]
          ephemeralContainers: [{name: debug, image: debug, securityContext: {privileged: true}}]
      expect: fail
      violations:
        - id: privileged
          container: setup
          message: is privileged
          path: "spec.initContainers[0].securityContext.privileged"
        - id: privileged
          container: app
          message: is privileged
          path: "spec.containers[0].securityContext.privileged"
        - id: privileged
          container: debug
          message: is privileged
          path: "spec.ephemeralContainers[0].securityContext.privileged"
    - name: a user namespace waives nothing
      object:
        <<: *base
        spec:
          hostUsers: false
          containers: [{name: app, image: app, securityContext: {privileged: true}}]
      expect: fail
      violations:
        - id: privileged
          container: app
          message: is privileged
          path: "spec.containers[0].securityContext.privileged"
    - name: the template of a CronJob
      object:
        apiVersion: batch/v1
        kind: CronJob
        metadata: {name: web}
        spec:
          schedule: "@daily"
          jobTemplate:
            spec:
              template:
                spec:
                  restartPolicy: Never
                  containers: [{name: app, image: app, securityContext: {privileged: true}}]
      expect: fail
      violations:
        - id: privileged
          container: app
          message: is privileged
          path: "spec.jobTemplate.spec.template.spec.containers[0].securityContext.privileged"
