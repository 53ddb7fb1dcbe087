# A network plugin that runs as root on the node's network. It still may not be privileged,
# escalate, or run without seccomp.
apiVersion: v1
kind: Namespace
metadata: {name: cni}
---
apiVersion: parapet.dev/v1alpha1
kind: Exception
metadata: {name: cni-agent, namespace: cni}
spec:
  policies:
    - pod-security-capabilities
    - pod-security-capabilities-restricted
    - pod-security-host-namespaces
    - pod-security-host-path
    - pod-security-run-as-non-root
    - pod-security-volume-types
  workloads: [{kind: apps/DaemonSet, name: cni-agent}]
  # Another image under the same name is not excused.
  image: registry.example.com/network/cni-*
  owner: network@example.com
  reason: The plugin installs itself on the node and programs the node's routes.
  permanent: true
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cni-agent
  namespace: cni
  labels: {app.kubernetes.io/name: cni-agent}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: cni-agent}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cni-agent}
    spec:
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: install
          image: registry.example.com/network/cni-install:1.8.0
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: 100m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: binaries, mountPath: /host/opt/cni/bin}
            - {name: configuration, mountPath: /host/etc/cni/net.d}
      containers:
        - name: agent
          image: registry.example.com/network/cni-agent:1.8.0
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {cpu: 500m, memory: 128Mi}
          readinessProbe: {exec: {command: [/agent, ready]}}
          livenessProbe: {exec: {command: [/agent, alive]}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [NET_ADMIN, NET_RAW]}
          volumeMounts:
            - {name: xtables-lock, mountPath: /run/xtables.lock}
      volumes:
        - {name: binaries, hostPath: {path: /opt/cni/bin, type: DirectoryOrCreate}}
        - {name: configuration, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}
        - {name: xtables-lock, hostPath: {path: /run/xtables.lock, type: FileOrCreate}}
