# METADATA
# title: Stays out of the default namespace
# description: >-
#   Whatever is applied without a namespace lands in default, where unrelated workloads share
#   Secrets, quotas and permissions.
# custom:
#   severity: low
#   remediation: create a namespace for the application
#   match:
#     kinds:
#       - Pod
#       - ReplicationController
#       - Service
#       - apps/DaemonSet
#       - apps/Deployment
#       - apps/ReplicaSet
#       - apps/StatefulSet
#       - batch/CronJob
#       - batch/Job
#       - networking.k8s.io/Ingress
package parapet.no_default_namespace

violation contains {"id": "default", "message": "is in the default namespace", "path": "metadata.namespace"} if {
	input.subject.namespace == "default"
	not _api_server
}

_api_server if {
	input.main.kind == "Service"
	input.main.metadata.name == "kubernetes"
}
