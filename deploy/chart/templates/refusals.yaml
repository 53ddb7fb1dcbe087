{{- /* Combinations of values that the schema cannot explain. This renders nothing. */}}
{{- with .Values }}

{{- if not (include "parapet.workloads" $ | fromJsonArray) }}
  {{- fail "every role is disabled; enable admission, audit, automation or hub" }}
{{- end }}

{{- $oneReplica := or (eq .shape "single") (eq (int .admission.replicas) 1) }}
{{- if and .admission.enabled .enforce $oneReplica (not .allowSingleReplicaFailClosed) }}
  {{- if .fleet.keys }}
    {{- fail "a fleet's guardrails can fail closed whatever failurePolicy says, which on one admission replica stops the cluster's deployments whenever that Pod restarts; use shape=split with admission.replicas of 2 or more, or accept it with allowSingleReplicaFailClosed=true" }}
  {{- else if eq .failurePolicy "Fail" }}
    {{- fail "failing closed on one admission replica stops the cluster's deployments whenever that Pod restarts; use shape=split with admission.replicas of 2 or more, or failurePolicy=Ignore, or accept it with allowSingleReplicaFailClosed=true" }}
  {{- end }}
{{- end }}

{{- if and .hub.enabled (gt (int .hub.replicas) 1) (not .hub.postgres.secretName) }}
  {{- fail "hub replicas cannot share SQLite; set hub.postgres.secretName, or hub.replicas=1" }}
{{- end }}

{{- if not (or .hub.enabled .hub.url) }}
  {{- fail "the roles have no hub to report to; set hub.url, or hub.enabled=true" }}
{{- end }}

{{- if .fleet.keys }}
  {{- if not (or .admission.enabled .audit.enabled .automation.enabled) }}
    {{- fail "fleet.keys would go unused; enable admission, audit or automation" }}
  {{- else if and .hub.enabled (eq .shape "single") }}
    {{- fail "a Pod that runs the hub cannot follow a fleet; set hub.enabled=false and hub.url, or shape=split" }}
  {{- else if not .hub.tokenSecret }}
    {{- fail "fleet.keys needs the credential that `parapet fleet enrol` printed; put it in a Secret and set hub.tokenSecret" }}
  {{- else if not (include "parapet.setting" (list $ "cluster-name")) }}
    {{- fail "fleet.keys needs the name that this cluster was enrolled under; set config.cluster-name" }}
  {{- end }}
{{- end }}

{{- if and .fleet.signingKey.secretName (not .hub.enabled) }}
  {{- fail "fleet.signingKey is for the hub role; a cluster that joins needs only fleet.keys" }}
{{- end }}

{{- if and .admission.clientCertificate.names (not .admission.clientCertificate.caConfigMap) }}
  {{- fail "admission.clientCertificate.names needs a CA to check them by; set admission.clientCertificate.caConfigMap" }}
{{- end }}

{{- if and .persistence.existingClaim (not .persistence.enabled) }}
  {{- fail "persistence.existingClaim would go unused; set persistence.enabled=true" }}
{{- end }}

{{- if hasKey (default dict .policies) "parapet-exceptions.yaml" }}
  {{- fail "policies: the chart's own Exceptions are in parapet-exceptions.yaml; choose another name" }}
{{- end }}

{{- $homes := dict
  "audit-only" "enforce"
  "cert-lifetime" "certificates.lifetime"
  "companions" "a PolicyBinding"
  "database-url" "hub.postgres"
  "exclude-namespace" "excludeNamespaces"
  "failure-policy" "failurePolicy"
  "fleet-config-map" "fleet.keys"
  "fleet-key" "fleet.keys"
  "fleet-signing-key" "fleet.signingKey"
  "hub" "hub.url"
  "mode" "enforce, or a PolicyBinding"
  "pack" "packs"
  "policies" "policies"
  "roles" "each role's `enabled`" }}
{{- range $key, $_ := .config }}
  {{- with get $homes (replace "_" "-" $key) }}
    {{- fail (printf "config.%s is the chart's to set; use %s" $key .) }}
  {{- end }}
{{- end }}

{{- end }}
