apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-seccomp}
spec:
  policy: pod-security-seccomp
  cases:
    - name: no profile
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers: [{name: app, image: app}]
      expect: pass
    - name: confining profiles
      object:
        <<: *base
        spec:
          securityContext: {seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: app
              image: app
              securityContext: {seccompProfile: {type: Localhost, localhostProfile: web.json}}
      expect: pass
    - name: unconfined
      parameters: {kubernetesVersion: "1.19"}
      object:
        <<: *base
        spec:
          securityContext: {seccompProfile: {type: Unconfined}}
          containers: [{name: app, image: app, securityContext: {seccompProfile: {type: Unconfined}}}]
      expect: fail
      violations:
        - {id: unconfined, message: the pod has, path: spec.securityContext.seccompProfile.type}
        - id: unconfined
          container: app
          message: Unconfined
          path: "spec.containers[0].securityContext.seccompProfile.type"
    - name: fields do not count before 1.19
      parameters: {kubernetesVersion: "1.18"}
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app, securityContext: {seccompProfile: {type: Unconfined}}}]
      expect: pass
    - name: annotations count before 1.19
      parameters: {kubernetesVersion: "1.18"}
      object:
        <<: *base
        metadata:
          name: web
          annotations:
            seccomp.security.alpha.kubernetes.io/pod: unconfined
            container.seccomp.security.alpha.kubernetes.io/app: ""
        spec:
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - id: annotation
          message: the pod is annotated
          path: 'metadata.annotations["seccomp.security.alpha.kubernetes.io/pod"]'
        - id: annotation
          container: app
          message: 'profile ""'
          path: 'metadata.annotations["container.seccomp.security.alpha.kubernetes.io/app"]'
    - name: confining annotations, and one for no container
      parameters: {kubernetesVersion: "1.0"}
      object:
        <<: *base
        metadata:
          name: web
          annotations:
            seccomp.security.alpha.kubernetes.io/pod: docker/default
            container.seccomp.security.alpha.kubernetes.io/app: runtime/default
            container.seccomp.security.alpha.kubernetes.io/setup: localhost/setup.json
            container.seccomp.security.alpha.kubernetes.io/gone: unconfined
        spec:
          initContainers: [{name: setup, image: setup}]
          containers: [{name: app, image: app}]
      expect: pass
    - name: annotations do not count from 1.19
      parameters: {kubernetesVersion: "1.19"}
      object:
        <<: *base
        metadata:
          name: web
          annotations:
            seccomp.security.alpha.kubernetes.io/pod: unconfined
        spec:
          containers: [{name: app, image: app}]
      expect: pass
