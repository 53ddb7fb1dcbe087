# Nearly compliant: two faults, each named in a comment.
apiVersion: v1
kind: Namespace
metadata:
  name: payments
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default
  namespace: payments
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: checkout
  namespace: payments
  labels: {app.kubernetes.io/name: checkout}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: checkout}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: payments
  labels: {app.kubernetes.io/name: checkout}
spec:
  replicas: 3
  selector: {matchLabels: {app.kubernetes.io/name: checkout}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: checkout}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: checkout}}
      containers:
        - name: checkout
          image: registry.example.com/payments/checkout:3.4.2
          env:
            - name: DATABASE_PASSWORD
              valueFrom: {secretKeyRef: {name: orders-db, key: password}}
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
  name: checkout
  namespace: payments
  labels: {app.kubernetes.io/name: checkout}
spec:
  selector: {app.kubernetes.io/name: checkout}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fraud-scorer
  namespace: payments
  labels: {app.kubernetes.io/name: fraud-scorer}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: fraud-scorer}}
---
# Breaks secrets-in-env.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fraud-scorer
  namespace: payments
  labels: {app.kubernetes.io/name: fraud-scorer}
spec:
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/name: fraud-scorer}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: fraud-scorer}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: fraud-scorer}}
      containers:
        - name: fraud-scorer
          image: registry.example.com/payments/fraud-scorer:0.18.0
          env: [{name: VENDOR_API_TOKEN, value: not-a-real-token}]
          ports: [{name: http, containerPort: 8080}]
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {cpu: "1", memory: 1Gi}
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
  name: fraud-scorer
  namespace: payments
  labels: {app.kubernetes.io/name: fraud-scorer}
spec:
  selector: {app.kubernetes.io/name: fraud-scorer}
  ports: [{name: http, port: 80, targetPort: http}]
---
# Breaks budget-allows-drain: all three replicas must stay.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: orders-db
  namespace: payments
  labels: {app.kubernetes.io/name: orders-db}
spec:
  minAvailable: 3
  selector: {matchLabels: {app.kubernetes.io/name: orders-db}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders-db
  namespace: payments
  labels: {app.kubernetes.io/name: orders-db}
spec:
  replicas: 3
  selector: {matchLabels: {app.kubernetes.io/name: orders-db}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: orders-db}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: orders-db}}
      containers:
        - name: orders-db
          image: registry.example.com/payments/postgres:17.6
          volumeMounts: [{name: data, mountPath: /var/lib/postgresql}]
          ports: [{name: postgres, containerPort: 5432}]
          resources:
            requests: {cpu: 100m, memory: 2Gi}
            limits: {cpu: "1", memory: 2Gi}
          readinessProbe: {tcpSocket: {port: postgres}}
          livenessProbe: {tcpSocket: {port: postgres}, initialDelaySeconds: 30}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
  serviceName: orders-db
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: orders-db
  namespace: payments
  labels: {app.kubernetes.io/name: orders-db}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: orders-db}
  ports: [{name: postgres, port: 5432, targetPort: postgres}]
