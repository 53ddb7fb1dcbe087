apiVersion: parapet.dev/v1alpha1
kind: Pack
metadata: {name: pod-security-baseline}
spec:
  title: Pod Security Standards, baseline
  description: >-
    The baseline level, one policy for each control. It closes the known ways from a pod to its
    node, and admits a pod that sets no security options. The kubernetesVersion parameter chooses
    the version of the standards.
  version: 1.0.0
  kubernetes: ">=1.0, <=1.37"
  policies:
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
