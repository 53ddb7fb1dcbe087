apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-selinux}
spec:
  policy: pod-security-selinux
  cases:
    - name: a level and empty labels
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers:
            - name: app
              image: app
              securityContext: {seLinuxOptions: {level: "s0:c1,c2", user: "", role: "", type: ""}}
      expect: pass
    - name: the types for containers
      object:
        <<: *base
        spec:
          securityContext: {seLinuxOptions: {type: container_kvm_t}}
          initContainers: [{name: setup, image: setup, securityContext: {seLinuxOptions: {type: container_init_t}}}]
          containers: [{name: app, image: app, securityContext: {seLinuxOptions: {type: container_t}}}]
      expect: pass
    - name: a user and a role on the pod
      object:
        <<: *base
        spec:
          securityContext: {seLinuxOptions: {user: system_u, role: system_r}}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: user, message: 'user "system_u"', path: spec.securityContext.seLinuxOptions.user}
        - {id: role, message: 'role "system_r"', path: spec.securityContext.seLinuxOptions.role}
    - name: another type
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app, securityContext: {seLinuxOptions: {type: spc_t}}}]
      expect: fail
      violations:
        - id: type
          container: app
          message: 'type "spc_t"'
          path: "spec.containers[0].securityContext.seLinuxOptions.type"
    - name: container_engine_t from 1.31
      parameters: {kubernetesVersion: "1.31"}
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app, securityContext: {seLinuxOptions: {type: container_engine_t}}}]
      expect: pass
    - name: container_engine_t before 1.31
      parameters: {kubernetesVersion: "1.30"}
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app, securityContext: {seLinuxOptions: {type: container_engine_t}}}]
      expect: fail
      violations:
        - id: type
          container: app
          message: container_engine_t
          path: "spec.containers[0].securityContext.seLinuxOptions.type"
