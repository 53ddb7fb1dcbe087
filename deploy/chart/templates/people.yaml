{{- /* Roles for people. The chart binds none of them. */}}
{{- range $role, $verb := dict "viewer" "view" "operator" "operate" "admin" "administer" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "parapet.clusterMetadata" (list $ (printf "%s-%s" $.Release.Name $role)) }}
rules:
  - {apiGroups: [parapet.dev], resources: [hub], verbs: [{{ list "view" $verb | uniq | join ", " }}]}
  - apiGroups: [parapet.dev]
    resources: [clusterexceptions, exceptions, packs, policies, policybindings]
    verbs: [get, list, watch]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "parapet.clusterMetadata" (list . (printf "%s-exempt" .Release.Name)) }}
rules:
  - {apiGroups: [parapet.dev], resources: [exceptions], verbs: [exempt]}
  - apiGroups: [parapet.dev]
    resources: [clusterexceptions, exceptions]
    verbs: [get, list, watch, create, update, patch, delete]
