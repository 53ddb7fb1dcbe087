apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-apparmor}
spec:
  policy: pod-security-apparmor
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
          securityContext: {appArmorProfile: {type: RuntimeDefault}}
          containers:
            - name: app
              image: app
              securityContext: {appArmorProfile: {type: Localhost, localhostProfile: web}}
      expect: pass
    - name: confining or empty annotations
      object:
        <<: *base
        metadata:
          name: web
          annotations:
            container.apparmor.security.beta.kubernetes.io/app: runtime/default
            container.apparmor.security.beta.kubernetes.io/setup: localhost/setup
            container.apparmor.security.beta.kubernetes.io/debug: ""
            example.com/mood: unconfined
        spec:
          initContainers: [{name: setup, image: setup}]
          containers: [{name: app, image: app}]
          ephemeralContainers: [{name: debug, image: debug}]
      expect: pass
    - name: null annotations
      object:
        <<: *base
        metadata: {name: web, annotations: null}
        spec:
          containers: [{name: app, image: app}]
      expect: pass
    - name: unconfined pod, though its container is confined
      object:
        <<: *base
        spec:
          securityContext: {appArmorProfile: {type: Unconfined}}
          containers: [{name: app, image: app, securityContext: {appArmorProfile: {type: RuntimeDefault}}}]
      expect: fail
      violations:
        - id: unconfined
          message: 'the pod has the AppArmor profile type "Unconfined"'
          path: spec.securityContext.appArmorProfile.type
    - name: unconfined container
      object:
        <<: *base
        spec:
          containers: [{name: app, image: app, securityContext: {appArmorProfile: {type: Unconfined}}}]
      expect: fail
      violations:
        - id: unconfined
          container: app
          message: Unconfined
          path: "spec.containers[0].securityContext.appArmorProfile.type"
    - name: unconfined by annotation
      object:
        <<: *base
        metadata:
          name: web
          annotations:
            container.apparmor.security.beta.kubernetes.io/app: unconfined
        spec:
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - id: annotation
          container: app
          message: 'profile "unconfined"'
          path: 'metadata.annotations["container.apparmor.security.beta.kubernetes.io/app"]'
