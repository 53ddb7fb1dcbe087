{{- $name := .Release.Name }}
{{- $certManager := .Values.certificates.certManager }}
{{- if or .Values.admission.enabled .Values.hub.enabled }}
{{- if not $certManager.enabled }}
# Parapet fills and renews this. With no data here, an upgrade leaves its contents alone.
apiVersion: v1
kind: Secret
{{ include "parapet.metadata" (list . (include "parapet.certificateSecret" .)) }}
type: Opaque
{{- else }}
{{- $lifetime := .Values.certificates.lifetime }}
{{- if hasSuffix "d" $lifetime }}
  {{- $lifetime = printf "%dh" (mul 24 (trimSuffix "d" $lifetime | atoi)) }}
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "parapet.metadata" (list . $name) }}
spec:
  secretName: {{ include "parapet.certificateSecret" . }}
  dnsNames:
    - {{ $name }}-admission.{{ .Release.Namespace }}.svc
    - {{ $name }}-hub.{{ .Release.Namespace }}.svc
  duration: {{ $lifetime }}
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef:
    {{- $certManager.issuerRef | default (dict "kind" "Issuer" "name" (printf "%s-ca" $name)) | toYaml | nindent 4 }}
{{- if not $certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "parapet.metadata" (list . (printf "%s-self-signed" $name)) }}
spec:
  selfSigned: {}
---
# The CA keeps its key, so leaves from before and after its renewal verify alike.
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "parapet.metadata" (list . (printf "%s-ca" $name)) }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "parapet.metadata" (list . (printf "%s-ca" $name)) }}
spec:
  ca: {secretName: {{ $name }}-ca}
{{- end }}
{{- end }}
{{- end }}
