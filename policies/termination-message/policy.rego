# METADATA
# title: Crashes leave a message
# description: |
#   With `FallbackToLogsOnError`, the last lines that a crashed container logged appear in the Pod's
#   status, for anyone who may read the Pod. Otherwise the status holds only an exit code. A container
#   with its own `terminationMessagePath` is taken to write a message there.
# custom:
#   severity: info
#   remediation: set it to FallbackToLogsOnError
#   match: {kinds: [Pod]}
package parapet.termination_message

import data.parapet.lib.containers

violation contains containers.violation(entry, "no-fallback", text, ".terminationMessagePolicy") if {
	some entry in containers.entries
	object.get(entry.spec, "terminationMessagePolicy", "File") != "FallbackToLogsOnError"
	object.get(entry.spec, "terminationMessagePath", "/dev/termination-log") == "/dev/termination-log"
	entry.field != "ephemeralContainers"
	text := "leaves no message when it crashes"
}
