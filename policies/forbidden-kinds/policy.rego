# METADATA
# title: Is not of a forbidden kind
# description: |
#   RBAC can only grant, so it cannot take one kind away from people who hold broad roles. This policy
#   matches every kind; list the same kinds in the PolicyBinding's match, so that no other request
#   waits for it. Existing objects can still be changed and deleted, and the audit reports them.
# custom:
#   severity: medium
#   remediation: ask the cluster's administrators what to use instead
#   match: {kinds: ["*"], operations: [CREATE]}
#   parameters:
#     kinds:
#       type: array
#       minItems: 1
#       items: {type: string, pattern: '^([a-z0-9.-]+/[*]|([a-z0-9.-]+/)?[A-Z][A-Za-z0-9]*)$'}
#       description: "`ReplicationController` (core group), `batch/CronJob` or `example.com/*`"
package parapet.forbidden_kinds

import data.parapet.lib.workloads

violation contains {"id": "forbidden", "message": sprintf("%s is forbidden here", [kind]), "path": "kind"} if {
	group := workloads.group(input.main.apiVersion)
	kind := trim_prefix(concat("/", [group, input.main.kind]), "/")
	some forbidden in input.parameters.kinds
	forbidden in {kind, concat("/", [group, "*"])}
}
