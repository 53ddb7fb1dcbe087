apiVersion: v1
kind: ConfigMap
{{ include "parapet.metadata" (list . (printf "%s-config" .Release.Name)) }}
data:
  parapet.yaml: |
    {{- default dict .Values.config | toYaml | nindent 4 }}
{{- with include "parapet.policyFiles" . | fromJson }}
---
apiVersion: v1
kind: ConfigMap
{{ include "parapet.metadata" (list $ (printf "%s-policies" $.Release.Name)) }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- if .Values.fleet.keys }}
---
# The Pods keep the last good guardrails here. Helm leaves alone the `data` that it does not set.
apiVersion: v1
kind: ConfigMap
{{ include "parapet.metadata" (list . (printf "%s-guardrails" .Release.Name)) }}
{{- end }}
