{{- /* Takes (list ROOT NAME). */}}
{{- define "parapet.monitoringMetadata" -}}
{{ include "parapet.metadata" . }}
    {{- with (first .).Values.monitoring.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "parapet.monitoringMetadata" (list . .Release.Name) }}
spec:
  # The alerts look for job="parapet".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "parapet.labels" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
{{- end }}

{{- if .Values.monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "parapet.monitoringMetadata" (list . .Release.Name) }}
spec:
  {{- .Files.Get "files/alerts.yaml" | trim | nindent 2 }}
{{- end }}

{{- if .Values.monitoring.grafanaDashboard }}
---
apiVersion: v1
kind: ConfigMap
{{ include "parapet.monitoringMetadata" (list . (printf "%s-dashboard" .Release.Name)) }}
    {{- if not (hasKey (default dict .Values.monitoring.labels) "grafana_dashboard") }}
    grafana_dashboard: "1"
    {{- end }}
data:
  parapet.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
