# Shared services and their RBAC.
apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default
  namespace: platform
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: status-page
  namespace: platform
  labels: {app.kubernetes.io/name: status-page}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: status-page
  namespace: platform
  labels: {app.kubernetes.io/name: status-page}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: status-page
  namespace: platform
  labels: {app.kubernetes.io/name: status-page}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: status-page}
subjects: [{kind: ServiceAccount, name: status-page, namespace: platform}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: status-page
  namespace: platform
  labels: {app.kubernetes.io/name: status-page}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: status-page}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: status-page
  namespace: platform
  labels: {app.kubernetes.io/name: status-page}
spec:
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/name: status-page}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: status-page}
    spec:
      serviceAccountName: status-page
      automountServiceAccountToken: true
      securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: status-page}}
      containers:
        - name: status-page
          image: registry.example.com/platform/status-page:1.6.0
          ports: [{name: http, containerPort: 8080}]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "1", memory: 256Mi}
          readinessProbe: {httpGet: {path: /ready, port: http}}
          livenessProbe: {httpGet: {path: /healthz, port: http}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: status-page
  namespace: platform
  labels: {app.kubernetes.io/name: status-page}
spec:
  selector: {app.kubernetes.io/name: status-page}
  ports: [{name: http, port: 80, targetPort: http}]
---
# Breaks pod-security-host-path.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-metrics
  namespace: platform
  labels: {app.kubernetes.io/name: node-metrics}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: node-metrics}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: node-metrics}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: node-metrics
          image: registry.example.com/platform/node-metrics:1.9.1
          volumeMounts: [{name: sys, mountPath: /host/sys, readOnly: true}]
          ports: [{name: http, containerPort: 9100}]
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {cpu: "1", memory: 64Mi}
          readinessProbe: {httpGet: {path: /ready, port: http}}
          livenessProbe: {httpGet: {path: /healthz, port: http}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes: [{name: sys, hostPath: {path: /sys}}]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: deployer
  namespace: platform
  labels: {app.kubernetes.io/name: deployer}
---
# Breaks rbac-cluster-admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: platform-deployer
  labels: {app.kubernetes.io/name: deployer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: deployer, namespace: platform}]
