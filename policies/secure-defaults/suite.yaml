apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: secure-defaults}
spec:
  policy: secure-defaults
  cases:
    - name: no security context
      object: &pod {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [&app {name: app, image: app:1}]}}
      expect: mutated
      result:
        spec:
          securityContext: &seccomp {seccompProfile: {type: RuntimeDefault}}
          containers: [{securityContext: &secure {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true}}]
    - name: all of it set
      object: {<<: *pod, spec: {securityContext: *seccomp, containers: [{<<: *app, securityContext: *secure}]}}
      expect: unchanged
    - name: what the Pod chose stays, however weak
      object:
        <<: *pod
        spec:
          securityContext: {runAsNonRoot: false, seccompProfile: {type: Unconfined}}
          containers: [{<<: *app, securityContext: {allowPrivilegeEscalation: true, capabilities: {drop: [NET_RAW]}}}]
      expect: unchanged
    - name: privileged and SYS_ADMIN containers must be able to escalate
      object:
        <<: *pod
        spec:
          securityContext: *seccomp
          containers:
            - {name: a, image: a:1, securityContext: {privileged: true}}
            - {name: b, image: b:1, securityContext: {capabilities: {add: [CAP_SYS_ADMIN]}}}
            - {name: c, image: c:1, securityContext: {capabilities: {add: [SYS_ADMIN]}}}
      expect: unchanged
    - name: added capabilities stay
      object: {<<: *pod, spec: {initContainers: [{name: init, image: init:1, securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}}], containers: [*app]}}
      expect: mutated
      result: {spec: {initContainers: [{securityContext: {capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}}}]}}
    - name: user 0 on the Pod, which one container overrides
      object: {<<: *pod, spec: {securityContext: {runAsUser: 0}, containers: [*app, {name: b, image: b:1, securityContext: {runAsUser: 1000}}]}}
      expect: mutated
      result:
        spec:
          securityContext: {runAsNonRoot: null}
          containers:
            - securityContext: &mild {allowPrivilegeEscalation: false, capabilities: null, runAsNonRoot: null}
            - securityContext: *secure
    - name: user 0 on a container
      object: {<<: *pod, spec: {containers: [{<<: *app, securityContext: {runAsUser: 0}}]}}
      expect: mutated
      result: {spec: {containers: [{securityContext: *mild}]}}
    - name: only the mild defaults
      parameters: {runAsNonRoot: false, dropCapabilities: false}
      object: *pod
      expect: mutated
      result: {spec: {securityContext: *seccomp, containers: [{securityContext: *mild}]}}
    - name: the old seccomp annotation
      object: {<<: *pod, metadata: {name: web, annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}}
      expect: mutated
      result: {spec: {securityContext: {seccompProfile: null}}}
    - name: kubectl debug changes only the new container
      object: {<<: *pod, spec: {containers: [*app], ephemeralContainers: [{name: debug, image: busybox:1}]}}
      request: {operation: UPDATE, subResource: ephemeralcontainers, oldObject: *pod}
      expect: mutated
      result:
        spec:
          securityContext: {seccompProfile: null}
          containers: [{securityContext: null}]
          ephemeralContainers: [{securityContext: {<<: *secure, runAsNonRoot: null}}]
    - name: a Windows Pod
      object: {<<: *pod, spec: {os: {name: windows}, containers: [*app]}}
      expect: unchanged
    - name: a Pod for Windows nodes
      object: {<<: *pod, spec: {nodeSelector: {kubernetes.io/os: windows}, containers: [*app]}}
      expect: unchanged
    - name: a host process
      object: {<<: *pod, spec: {hostNetwork: true, containers: [{<<: *app, securityContext: {windowsOptions: {hostProcess: true}}}]}}
      expect: unchanged
    - name: a mirror Pod
      object: {<<: *pod, metadata: {name: etcd, annotations: {kubernetes.io/config.mirror: 0a1b}}}
      expect: unchanged
