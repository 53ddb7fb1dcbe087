# METADATA
# title: Finished Jobs are removed
# description: |
#   A finished Job and its Pods stay until someone deletes them, and thousands of them slow the
#   control plane. Jobs that an owner, a Helm hook or an Argo CD hook cleans up are not asked. Beware
#   that a GitOps tool runs an ordinary Job again once it has been removed.
# custom:
#   severity: low
#   remediation: set it long enough to read the logs, such as 86400
#   match: {kinds: [batch/Job], operations: [CREATE]}
package parapet.job_ttl

violation contains {
	"id": "no-ttl",
	"message": "no ttlSecondsAfterFinished",
	"path": "spec.ttlSecondsAfterFinished",
} if {
	not input.main.spec.ttlSecondsAfterFinished
	not input.main.metadata.ownerReferences[0]
	not input.main.metadata.annotations["helm.sh/hook"]
	not input.main.metadata.annotations["argocd.argoproj.io/hook"]
}
