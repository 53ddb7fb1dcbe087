# METADATA
# title: Creates no long-lived ServiceAccount tokens
# description: >-
#   A token stored in a Secret never expires, so a leaked one works until somebody notices. Auditing
#   this policy means that Parapet reads every Secret.
# custom:
#   severity: medium
#   remediation: use a projected token or kubectl create token
#   match: {kinds: [Secret]}
package parapet.long_lived_tokens

violation contains {"id": "token-secret", "message": message, "path": "type"} if {
	input.main.type == "kubernetes.io/service-account-token"
	account := object.get(input.main.metadata, ["annotations", "kubernetes.io/service-account.name"], "")
	message := sprintf(`holds a token for ServiceAccount "%s" that never expires`, [account])
}
