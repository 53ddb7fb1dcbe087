apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: pod-security-sysctls}
spec:
  policy: pod-security-sysctls
  cases:
    - name: no sysctls
      object: &base
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          securityContext: {sysctls: null}
          containers: [{name: app, image: app}]
      expect: pass
    - name: always safe
      parameters: {kubernetesVersion: "1.0"}
      object:
        <<: *base
        spec:
          securityContext:
            sysctls:
              - {name: kernel.shm_rmid_forced, value: "1"}
              - {name: net.ipv4.ip_local_port_range, value: "1"}
              - {name: net.ipv4.ip_unprivileged_port_start, value: "1"}
              - {name: net.ipv4.ping_group_range, value: "1"}
              - {name: net.ipv4.tcp_syncookies, value: "1"}
          containers: [{name: app, image: app}]
      expect: pass
    - name: never safe, and a safe one spelt with slashes
      object:
        <<: *base
        spec:
          securityContext:
            sysctls:
              - {name: net.core.somaxconn, value: "1"}
              - {name: net/ipv4/tcp_syncookies, value: "1"}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: unsafe, message: net.core.somaxconn, path: "spec.securityContext.sysctls[0].name"}
        - {id: unsafe, message: net/ipv4/tcp_syncookies, path: "spec.securityContext.sysctls[1].name"}
    - name: safe from 1.27
      parameters: {kubernetesVersion: "1.27"}
      object:
        <<: *base
        spec:
          securityContext:
            sysctls:
              - {name: net.ipv4.ip_local_reserved_ports, value: "1"}
          containers: [{name: app, image: app}]
      expect: pass
    - name: not yet safe in 1.26
      parameters: {kubernetesVersion: "1.26"}
      object:
        <<: *base
        spec:
          securityContext:
            sysctls:
              - {name: net.ipv4.ip_local_reserved_ports, value: "1"}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: unsafe, message: ip_local_reserved_ports, path: "spec.securityContext.sysctls[0].name"}
    - name: safe from 1.29
      parameters: {kubernetesVersion: "1.29"}
      object:
        <<: *base
        spec:
          securityContext:
            sysctls:
              - {name: net.ipv4.tcp_keepalive_time, value: "1"}
              - {name: net.ipv4.tcp_keepalive_intvl, value: "1"}
              - {name: net.ipv4.tcp_keepalive_probes, value: "1"}
              - {name: net.ipv4.tcp_fin_timeout, value: "1"}
          containers: [{name: app, image: app}]
      expect: pass
    - name: not yet safe in 1.28
      parameters: {kubernetesVersion: "1.28"}
      object:
        <<: *base
        spec:
          securityContext:
            sysctls:
              - {name: net.ipv4.tcp_keepalive_time, value: "1"}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: unsafe, message: tcp_keepalive_time, path: "spec.securityContext.sysctls[0].name"}
    - name: safe from 1.32
      parameters: {kubernetesVersion: "1.32"}
      object:
        <<: *base
        spec:
          securityContext:
            sysctls:
              - {name: net.ipv4.tcp_rmem, value: "1"}
              - {name: net.ipv4.tcp_wmem, value: "1"}
          containers: [{name: app, image: app}]
      expect: pass
    - name: not yet safe in 1.31
      parameters: {kubernetesVersion: "1.31"}
      object:
        <<: *base
        spec:
          securityContext:
            sysctls:
              - {name: net.ipv4.tcp_rmem, value: "1"}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: unsafe, message: tcp_rmem, path: "spec.securityContext.sysctls[0].name"}
    - name: safe from 1.37
      parameters: {kubernetesVersion: "1.37"}
      object:
        <<: *base
        spec:
          securityContext:
            sysctls:
              - {name: net.ipv4.tcp_slow_start_after_idle, value: "1"}
              - {name: net.ipv4.tcp_notsent_lowat, value: "1"}
          containers: [{name: app, image: app}]
      expect: pass
    - name: not yet safe in 1.36
      parameters: {kubernetesVersion: "1.36"}
      object:
        <<: *base
        spec:
          securityContext:
            sysctls:
              - {name: net.ipv4.tcp_slow_start_after_idle, value: "1"}
          containers: [{name: app, image: app}]
      expect: fail
      violations:
        - {id: unsafe, message: tcp_slow_start_after_idle, path: "spec.securityContext.sysctls[0].name"}
