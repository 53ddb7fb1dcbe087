# METADATA
# title: Uses no API that the upgrade removes
# description: |
#   Stored objects survive the removal of their API version, but the manifests that made them can no
#   longer be applied. A cluster returns objects in the version asked for, so the audit sees only what
#   `kubectl apply` recorded: check the manifests too. Beta versions of the kinds that people write
#   are covered; removals after 1.37 are as scheduled, and may move.
# custom:
#   severity: high
#   remediation: move the manifest to the stable version
#   match:
#     kinds:
#       - admissionregistration.k8s.io/MutatingAdmissionPolicy
#       - admissionregistration.k8s.io/MutatingAdmissionPolicyBinding
#       - admissionregistration.k8s.io/MutatingWebhookConfiguration
#       - admissionregistration.k8s.io/ValidatingAdmissionPolicy
#       - admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding
#       - admissionregistration.k8s.io/ValidatingWebhookConfiguration
#       - apiextensions.k8s.io/CustomResourceDefinition
#       - apiregistration.k8s.io/APIService
#       - apps/DaemonSet
#       - apps/Deployment
#       - apps/ReplicaSet
#       - apps/StatefulSet
#       - autoscaling/HorizontalPodAutoscaler
#       - batch/CronJob
#       - certificates.k8s.io/ClusterTrustBundle
#       - extensions/DaemonSet
#       - extensions/Deployment
#       - extensions/Ingress
#       - extensions/NetworkPolicy
#       - extensions/PodSecurityPolicy
#       - extensions/ReplicaSet
#       - flowcontrol.apiserver.k8s.io/FlowSchema
#       - flowcontrol.apiserver.k8s.io/PriorityLevelConfiguration
#       - networking.k8s.io/Ingress
#       - networking.k8s.io/IngressClass
#       - networking.k8s.io/ServiceCIDR
#       - node.k8s.io/RuntimeClass
#       - policy/PodDisruptionBudget
#       - policy/PodSecurityPolicy
#       - rbac.authorization.k8s.io/ClusterRole
#       - rbac.authorization.k8s.io/ClusterRoleBinding
#       - rbac.authorization.k8s.io/Role
#       - rbac.authorization.k8s.io/RoleBinding
#       - resource.k8s.io/DeviceClass
#       - resource.k8s.io/DeviceTaintRule
#       - resource.k8s.io/ResourceClaim
#       - resource.k8s.io/ResourceClaimTemplate
#       - scheduling.k8s.io/PriorityClass
#       - storage.k8s.io/CSIDriver
#       - storage.k8s.io/StorageClass
#       - storage.k8s.io/VolumeAttributesClass
#       - storagemigration.k8s.io/StorageVersionMigration
#   parameters:
#     kubernetesVersion:
#       type: string
#       pattern: '^v?1\.[0-9]+([.+-].*)?$'
#       default: "1.37"
#       description: The version that the cluster runs
#     targetVersion:
#       type: string
#       pattern: '^(v?1\.[0-9]+([.+-].*)?)?$'
#       default: ""
#       description: The version to be ready for. Empty means the next minor version
package parapet.removed_apis

import data.parapet.lib.upgrade

violation contains {
	"id": "removed",
	"message": sprintf("%s %s is removed in 1.%d", [version, input.main.kind, minor]),
	"path": path,
	"remediation": concat(" ", ["use", successor(version)]),
} if {
	some version, path in versions
	minor := removals[version][input.main.kind]
	minor <= upgrade.target_minor
}

# Each version in use, with the field that shows it.
versions := object.union(last_applied, {input.main.apiVersion: "apiVersion"})

annotation := "kubectl.kubernetes.io/last-applied-configuration"

# kubectl sorts the keys, so the version comes first and the rest need not be parsed.
last_applied[version] := sprintf(`metadata.annotations["%s"]`, [annotation]) if {
	applied := input.main.metadata.annotations[annotation]
	version := regex.find_all_string_submatch_n(`^[{]"apiVersion":"([^"]+)"`, applied, 1)[0][1]
}

successor(version) := "Pod Security admission" if {
	input.main.kind == "PodSecurityPolicy"
} else := "networking.k8s.io/v1" if {
	input.main.kind in {"Ingress", "NetworkPolicy"}
} else := "apps/v1" if {
	version == "extensions/v1beta1"
} else := regex.replace(version, `beta[0-9]+$`, "")

# API version, then kind, then the first minor version of Kubernetes without it.
removals := {
	"admissionregistration.k8s.io/v1beta1": {
		"MutatingAdmissionPolicy": 40,
		"MutatingAdmissionPolicyBinding": 40,
		"MutatingWebhookConfiguration": 22,
		"ValidatingAdmissionPolicy": 34,
		"ValidatingAdmissionPolicyBinding": 34,
		"ValidatingWebhookConfiguration": 22,
	},
	"apiextensions.k8s.io/v1beta1": {"CustomResourceDefinition": 22},
	"apiregistration.k8s.io/v1beta1": {"APIService": 22},
	"apps/v1beta1": {"Deployment": 16, "StatefulSet": 16},
	"apps/v1beta2": {"DaemonSet": 16, "Deployment": 16, "ReplicaSet": 16, "StatefulSet": 16},
	"autoscaling/v2beta1": {"HorizontalPodAutoscaler": 25},
	"autoscaling/v2beta2": {"HorizontalPodAutoscaler": 26},
	"batch/v1beta1": {"CronJob": 25},
	"certificates.k8s.io/v1beta1": {"ClusterTrustBundle": 40},
	"extensions/v1beta1": {
		"DaemonSet": 16,
		"Deployment": 16,
		"Ingress": 22,
		"NetworkPolicy": 16,
		"PodSecurityPolicy": 16,
		"ReplicaSet": 16,
	},
	"flowcontrol.apiserver.k8s.io/v1beta1": {"FlowSchema": 26, "PriorityLevelConfiguration": 26},
	"flowcontrol.apiserver.k8s.io/v1beta2": {"FlowSchema": 29, "PriorityLevelConfiguration": 29},
	"flowcontrol.apiserver.k8s.io/v1beta3": {"FlowSchema": 32, "PriorityLevelConfiguration": 32},
	"networking.k8s.io/v1beta1": {"Ingress": 22, "IngressClass": 22, "ServiceCIDR": 37},
	"node.k8s.io/v1beta1": {"RuntimeClass": 25},
	"policy/v1beta1": {"PodDisruptionBudget": 25, "PodSecurityPolicy": 25},
	"rbac.authorization.k8s.io/v1beta1": {
		"ClusterRole": 22,
		"ClusterRoleBinding": 22,
		"Role": 22,
		"RoleBinding": 22,
	},
	"resource.k8s.io/v1beta1": {"DeviceClass": 38, "ResourceClaim": 38, "ResourceClaimTemplate": 38},
	"resource.k8s.io/v1beta2": {
		"DeviceClass": 39,
		"DeviceTaintRule": 42,
		"ResourceClaim": 39,
		"ResourceClaimTemplate": 39,
	},
	"scheduling.k8s.io/v1beta1": {"PriorityClass": 22},
	"storage.k8s.io/v1beta1": {"CSIDriver": 22, "StorageClass": 22, "VolumeAttributesClass": 37},
	"storagemigration.k8s.io/v1beta1": {"StorageVersionMigration": 40},
}
