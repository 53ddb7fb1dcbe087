{{- /* These are templates because Helm never upgrades what is in crds/. */}}
{{- if .Values.crds.install }}
{{- range .Files.Get "files/crds.yaml" | splitList "\n---\n" }}
{{- with fromYaml . }}
{{- $labels := include "parapet.labels" $ | fromYaml }}
{{- $_ := merge .metadata (dict "labels" $labels "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
