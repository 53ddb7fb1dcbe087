# A log collector that reads the node's logs, and is otherwise held to the restricted standard.
apiVersion: v1
kind: Namespace
metadata: {name: logging}
---
apiVersion: parapet.dev/v1alpha1
kind: Exception
metadata: {name: log-collector, namespace: logging}
spec:
  # A hostPath volume breaks both.
  policies: [pod-security-host-path, pod-security-volume-types]
  workloads: [{kind: apps/DaemonSet, name: log-collector}]
  image: registry.example.com/platform/log-collector:*
  # Only the first volume: a second hostPath is denied.
  path: spec.volumes[0]
  owner: observability@example.com
  reason: Container logs exist only on the node, under /var/log/pods.
  permanent: true
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-collector
  namespace: logging
  labels: {app.kubernetes.io/name: log-collector}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: log-collector}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: log-collector}
    spec:
      automountServiceAccountToken: false
      tolerations: [{operator: Exists, effect: NoSchedule}]
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        supplementalGroups: [0] # the log files' group
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: collector
          image: registry.example.com/platform/log-collector:3.2.1
          ports: [{name: metrics, containerPort: 2020}]
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: 500m, memory: 128Mi}
          readinessProbe: {httpGet: {path: /ready, port: metrics}}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: buffer, mountPath: /var/lib/collector}
      volumes:
        - {name: pod-logs, hostPath: {path: /var/log/pods, type: Directory}}
        - {name: buffer, emptyDir: {sizeLimit: 1Gi}}
