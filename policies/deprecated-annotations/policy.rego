# METADATA
# title: Relies on no deprecated annotation
# description: |
#   These annotations have been replaced by fields. Kubernetes already ignores some, without an
#   error, and may drop the rest. One that sits beside its replacement does no harm and is accepted.
# custom:
#   severity: low
#   remediation: set the field that replaced it
#   match: {kinds: [Pod, Service, PersistentVolume, PersistentVolumeClaim, networking.k8s.io/Ingress]}
package parapet.deprecated_annotations

import data.parapet.lib.containers

violation contains deprecated(key, field) if {
	some key, field in replacements[input.main.kind]
	input.main.metadata.annotations[key]
	object.get(input.main, split(field, "."), null) == null
}

violation contains deprecated(key, "the container's securityContext.seccompProfile") if {
	input.main.metadata.annotations
	some entry in containers.entries
	key := concat("/", ["container.seccomp.security.alpha.kubernetes.io", entry.spec.name])
	input.main.metadata.annotations[key]
	not entry.spec.securityContext.seccompProfile
}

replacements := {
	"Ingress": {"kubernetes.io/ingress.class": "spec.ingressClassName"},
	"PersistentVolume": {
		"volume.beta.kubernetes.io/mount-options": "spec.mountOptions",
		"volume.beta.kubernetes.io/storage-class": "spec.storageClassName",
	},
	"PersistentVolumeClaim": {"volume.beta.kubernetes.io/storage-class": "spec.storageClassName"},
	"Pod": {
		"scheduler.alpha.kubernetes.io/critical-pod": "spec.priorityClassName",
		"seccomp.security.alpha.kubernetes.io/pod": "spec.securityContext.seccompProfile",
		"security.alpha.kubernetes.io/sysctls": "spec.securityContext.sysctls",
		"security.alpha.kubernetes.io/unsafe-sysctls": "spec.securityContext.sysctls",
	},
	"Service": {"service.alpha.kubernetes.io/tolerate-unready-endpoints": "spec.publishNotReadyAddresses"},
}

deprecated(key, replacement) := {
	"id": "deprecated",
	"message": sprintf("annotation %s is deprecated", [key]),
	"path": sprintf(`metadata.annotations["%s"]`, [key]),
	"remediation": concat(" ", ["set", replacement]),
}
