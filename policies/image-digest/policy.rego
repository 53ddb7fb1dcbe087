# METADATA
# title: Pins its images by digest
# description: |
#   Anyone who can push to a registry can move a tag. Only a digest guarantees that every node runs
#   the bytes that were tested and scanned. A tag may stand before it, for people to read.
# custom:
#   severity: medium
#   remediation: append the digest that the registry reports
#   match: {kinds: [Pod]}
package parapet.image_digest

import data.parapet.lib.images

violation contains images.violation(entry, "no-digest", "which has no digest") if {
	some entry in images.entries
	not regex.match(`^[^@]+@(sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128})$`, entry.image)
}
