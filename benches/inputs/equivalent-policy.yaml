# In CEL, the checks that the packs reliability, security and pod-security-restricted make on a Pod
# with default parameters: one validation for each policy. Where it differs:
# - CEL cannot read ServiceAccounts. service-account-token looks instead for the volume that the
#   ServiceAccount admission plugin adds when neither the Pod nor its account opts out.
# - It relies on what the API server has done by then: quantities are valid and canonical, requests
#   default to limits, and a new Pod is Pending and has no ephemeral containers.
# - A denial names only the first validation that fails, so narrower ones come before wider ones.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: equivalent}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  variables:
    - {name: containers, expression: "object.spec.containers + object.spec.?initContainers.orValue([])"}
    - {name: volumes, expression: "object.spec.?volumes.orValue([])"}
    - {name: pod, expression: "object.spec.?securityContext.orValue({})"}
    - {name: contexts, expression: "variables.containers.map(c, c.?securityContext.orValue({}))"}
    - {name: scopes, expression: "variables.contexts + [variables.pod]"}
    - {name: windows, expression: "has(object.spec.os) && object.spec.os.name == 'windows'"}
    - {name: userNamespace, expression: "!object.spec.?hostUsers.orValue(true)"}
    - {name: procMasked, expression: "variables.contexts.all(s, !has(s.procMount) || s.procMount == 'Default')"}
    - {name: seccompKept, expression: "variables.scopes.all(s, !has(s.seccompProfile) || s.seccompProfile.type in ['RuntimeDefault', 'Localhost'])"}
    - {name: noEscalation, expression: "variables.windows || variables.contexts.all(s, !s.?allowPrivilegeEscalation.orValue(true))"}
    - {name: unprivileged, expression: "variables.contexts.all(s, !s.?privileged.orValue(false))"}
    - {name: noHostProcess, expression: "variables.scopes.all(s, !s.?windowsOptions.?hostProcess.orValue(false))"}
    - name: actions # For each container, the HTTP and TCP actions of its probes.
      expression: >-
        variables.containers.map(c, [?c.?livenessProbe.?httpGet, ?c.?livenessProbe.?tcpSocket, ?c.?readinessProbe.?httpGet,
          ?c.?readinessProbe.?tcpSocket, ?c.?startupProbe.?httpGet, ?c.?startupProbe.?tcpSocket])
  validations:
    - message: requests-and-limits
      expression: >-
        variables.containers.all(c,
          (c.resources.?requests.?cpu.orValue('0') != '0' || object.spec.?resources.?requests.?cpu.orValue('0') != '0') &&
          (c.resources.?requests.?memory.orValue('0') != '0' || object.spec.?resources.?requests.?memory.orValue('0') != '0') &&
          (c.resources.?limits.?cpu.orValue('0') != '0' || object.spec.?resources.?limits.?cpu.orValue('0') != '0') &&
          (c.resources.?limits.?memory.orValue('0') != '0' || object.spec.?resources.?limits.?memory.orValue('0') != '0'))
    - message: probes
      expression: >-
        object.spec.restartPolicy != 'Always' ||
        object.spec.containers.all(c, has(c.readinessProbe) && has(c.livenessProbe) || c.?restartPolicy.orValue('Always') != 'Always') &&
        object.spec.?initContainers.orValue([]).all(c, c.?restartPolicy.orValue('') != 'Always' || has(c.readinessProbe) && has(c.livenessProbe))
    - message: image-tag
      expression: >-
        (variables.containers.map(c, c.image) + variables.volumes.map(v, has(v.image), v.image.reference)).all(i,
          !i.endsWith(':latest') && i.matches('^[^@]+(:[A-Za-z0-9_][A-Za-z0-9_.-]*|@[A-Za-z0-9_+.-]+:[0-9A-Fa-f]{32,})$'))
    - message: resource-units
      expression: >-
        variables.containers.all(c, [?c.resources.?requests, ?c.resources.?limits].all(r,
          (!has(r.cpu) || quantity(r.cpu).asApproximateFloat() < 1000.0) &&
          (!has(r.memory) || r.memory == '0' || quantity(r.memory).asApproximateFloat() >= 1e6)))
    - message: probe-ports
      expression: >-
        variables.containers.all(i, c, variables.actions[i].all(a,
          type(a.port) != string || has(c.ports) && c.ports.exists(p, has(p.name) && p.name == a.port)))
    - message: no-bare-pods
      expression: >-
        object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false)) ||
        'kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({})
    - message: secrets-in-env
      expression: >-
        variables.containers.all(c, !has(c.env) || c.env.all(e, !has(e.value) ||
          (!e.name.matches('(?i)((ACCESS_|API_?|ENCRYPTION_|PRIVATE_|SECRET_)KEY|PASS(PHRASE|WD|WORD)|SECRET|TOKEN|_PASS|_PWD)$') ||
            e.value.lowerAscii() in ['', '0', '1', 'false', 'no', 'none', 'off', 'on', 'true', 'yes'] ||
            e.value.matches(r'^((/[a-z0-9_.-]+)+/[A-Za-z0-9_.-]+|\$\([^)]+\)|\$\{[^}]+\})$|^(arn:aws:|op://|sm://|vault:)')) &&
          (!e.value.contains('@') || e.value.findAll('://[^/@: ]*:[^/@ ]+@').all(u,
            u.matches(r'^://[^:]*:((\$\([^)]+\)|\$\{[^}]+\})@$|arn:aws:|vault:)')))))
    - message: service-account-token
      expression: >-
        !(object.spec.?serviceAccountName.orValue('default') == 'default' && (has(object.spec.automountServiceAccountToken) ?
          object.spec.automountServiceAccountToken : variables.volumes.exists(v, v.name.startsWith('kube-api-access-'))))
    - message: pod-security-apparmor
      expression: >-
        variables.scopes.all(s, !has(s.appArmorProfile) || s.appArmorProfile.type in ['RuntimeDefault', 'Localhost']) &&
        object.metadata.?annotations.orValue({}).all(k, v, !k.startsWith('container.apparmor.security.beta.kubernetes.io/') ||
          v in ['', 'runtime/default'] || v.startsWith('localhost/'))
    - message: pod-security-capabilities
      expression: >-
        variables.contexts.all(s, s.?capabilities.?add.orValue([]).all(a, a in ['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER',
          'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE', 'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT']))
    - {message: pod-security-host-process, expression: variables.noHostProcess}
    - message: pod-security-host-namespaces
      expression: "!object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) && !object.spec.?hostIPC.orValue(false)"
    - {message: pod-security-host-path, expression: "variables.volumes.all(v, !has(v.hostPath))"}
    - {message: pod-security-host-ports, expression: "variables.containers.all(c, !has(c.ports) || c.ports.all(p, p.?hostPort.orValue(0) == 0))"}
    - message: pod-security-host-probes
      expression: >-
        variables.actions.all(l, l.all(a, a.?host.orValue('') == '')) &&
        variables.containers.all(c, !has(c.lifecycle) || [?c.lifecycle.?postStart, ?c.lifecycle.?preStop].all(h,
          h.?httpGet.?host.orValue('') == '' && h.?tcpSocket.?host.orValue('') == ''))
    - {message: pod-security-privileged, expression: variables.unprivileged}
    - {message: pod-security-proc-mount, expression: variables.procMasked || variables.userNamespace}
    - {message: pod-security-seccomp, expression: variables.seccompKept}
    - message: pod-security-selinux
      expression: >-
        variables.scopes.all(s, !has(s.seLinuxOptions) ||
          s.seLinuxOptions.?user.orValue('') == '' && s.seLinuxOptions.?role.orValue('') == '' &&
          s.seLinuxOptions.?type.orValue('') in ['', 'container_t', 'container_init_t', 'container_kvm_t', 'container_engine_t'])
    - message: pod-security-sysctls
      expression: >-
        !has(variables.pod.sysctls) || variables.pod.sysctls.all(s, s.name in ['kernel.shm_rmid_forced',
          'net.ipv4.ip_local_port_range', 'net.ipv4.ip_unprivileged_port_start', 'net.ipv4.ping_group_range', 'net.ipv4.tcp_syncookies',
          'net.ipv4.ip_local_reserved_ports', 'net.ipv4.tcp_fin_timeout', 'net.ipv4.tcp_keepalive_intvl', 'net.ipv4.tcp_keepalive_probes',
          'net.ipv4.tcp_keepalive_time', 'net.ipv4.tcp_rmem', 'net.ipv4.tcp_wmem', 'net.ipv4.tcp_notsent_lowat', 'net.ipv4.tcp_slow_start_after_idle'])
    - message: pod-security-capabilities-restricted
      expression: >-
        variables.windows || variables.contexts.all(s,
          'ALL' in s.?capabilities.?drop.orValue([]) && s.capabilities.?add.orValue([]).all(a, a == 'NET_BIND_SERVICE'))
    - {message: pod-security-privilege-escalation, expression: variables.noEscalation}
    - {message: pod-security-proc-mount-restricted, expression: variables.procMasked}
    - message: pod-security-run-as-non-root
      expression: >-
        variables.userNamespace || variables.pod.?runAsNonRoot.orValue(true) &&
        variables.contexts.all(s, s.?runAsNonRoot.orValue(has(variables.pod.runAsNonRoot)))
    - {message: pod-security-run-as-user, expression: "variables.userNamespace || variables.scopes.all(s, s.?runAsUser.orValue(1) != 0)"}
    - message: pod-security-seccomp-restricted
      expression: >-
        variables.windows || variables.seccompKept && (has(variables.pod.seccompProfile) || variables.contexts.all(s, has(s.seccompProfile)))
    - message: pod-security-volume-types
      expression: >-
        variables.volumes.all(v, has(v.configMap) || has(v.emptyDir) || has(v.projected) || has(v.secret) ||
          has(v.persistentVolumeClaim) || has(v.csi) || has(v.downwardAPI) || has(v.ephemeral) || has(v.image))
    - message: security-context
      expression: >-
        variables.unprivileged && variables.noHostProcess && variables.noEscalation && (variables.userNamespace || variables.contexts.all(s,
          s.?runAsUser.or(variables.pod.?runAsUser).orValue(1) != 0 &&
          s.?windowsOptions.?runAsUserName.or(variables.pod.?windowsOptions.?runAsUserName).orValue('').lowerAscii() != 'containeradministrator' &&
          s.?runAsNonRoot.or(variables.pod.?runAsNonRoot).orValue(has(s.runAsUser) || has(variables.pod.runAsUser) || variables.windows &&
            s.?windowsOptions.?runAsUserName.or(variables.pod.?windowsOptions.?runAsUserName).hasValue())))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: equivalent}
spec:
  policyName: equivalent
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {bench: vap}
