apiVersion: parapet.dev/v1alpha1
kind: Pack
metadata: {name: pod-security-restricted}
spec:
  title: Pod Security Standards, restricted
  description: >-
    The restricted level, one policy for each control. On top of the baseline, pods must run
    without root, capabilities or privilege escalation, and under seccomp. The kubernetesVersion
    parameter chooses the version of the standards.
  version: 1.0.0
  kubernetes: ">=1.0, <=1.37"
  policies:
    # Baseline
    - {name: pod-security-apparmor}
    - {name: pod-security-capabilities}
    - {name: pod-security-host-namespaces}
    - {name: pod-security-host-path}
    - {name: pod-security-host-ports}
    - {name: pod-security-host-probes}
    - {name: pod-security-host-process}
    - {name: pod-security-privileged}
    - {name: pod-security-proc-mount}
    - {name: pod-security-seccomp}
    - {name: pod-security-selinux}
    - {name: pod-security-sysctls}
    # Restricted
    - {name: pod-security-capabilities-restricted}
    - {name: pod-security-privilege-escalation}
    - {name: pod-security-proc-mount-restricted}
    - {name: pod-security-run-as-non-root}
    - {name: pod-security-run-as-user}
    - {name: pod-security-seccomp-restricted}
    - {name: pod-security-volume-types}
