# METADATA
# title: Protected objects are not deleted
# description: |
#   One mistaken `kubectl delete` or pruning sync can take a database's volume, a namespace, or every
#   object of a custom kind. With the label, deleting takes two deliberate steps. Label the Namespace
#   too: if it is deleted, a protected object inside keeps it Terminating while the rest goes.
# custom:
#   severity: high
#   remediation: remove the label first if you mean to delete it
#   match:
#     operations: [DELETE]
#     kinds:
#       - ConfigMap
#       - Namespace
#       - PersistentVolume
#       - PersistentVolumeClaim
#       - Secret
#       - Service
#       - apiextensions.k8s.io/CustomResourceDefinition
#       - apps/DaemonSet
#       - apps/Deployment
#       - apps/StatefulSet
#       - batch/CronJob
#       - networking.k8s.io/Ingress
#   parameters:
#     label:
#       type: string
#       minLength: 1
#       default: parapet.dev/protected
#       description: The label that protects an object, with any value but "false"
package parapet.deletion_protection

violation contains {
	"id": "protected",
	"message": sprintf("label %s protects it from deletion", [input.parameters.label]),
	"path": sprintf(`metadata.labels["%s"]`, [input.parameters.label]),
} if {
	input.main.metadata.labels[input.parameters.label] != "false"
}
