apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: removed-apis}
spec:
  policy: removed-apis
  cases:
    - name: a stable version
      object: &cron {apiVersion: batch/v1, kind: CronJob, metadata: {name: report}, spec: {}}
      expect: pass
    - name: removed in the next minor
      parameters: {kubernetesVersion: "1.24"}
      object: &beta {<<: *cron, apiVersion: batch/v1beta1}
      expect: fail
      violations: &removed [{id: removed, message: batch/v1beta1 CronJob is removed in 1.25, path: apiVersion}]
    - name: removed long ago
      object: *beta
      expect: fail
      violations: *removed
    - name: removed after the next minor
      parameters: {kubernetesVersion: "1.24"}
      object: &autoscaler {<<: *cron, apiVersion: autoscaling/v2beta2, kind: HorizontalPodAutoscaler}
      expect: pass
    - name: a further target
      parameters: {kubernetesVersion: "1.24", targetVersion: v1.26.3}
      object: *autoscaler
      expect: fail
      violations: [{id: removed, message: removed in 1.26, path: apiVersion}]
    - name: versions compare as numbers
      parameters: {targetVersion: "1.9"}
      object: *beta
      expect: pass
    - name: a later kind in a version whose other kinds have gone
      parameters: {kubernetesVersion: "1.34"}
      object: {<<: *cron, apiVersion: admissionregistration.k8s.io/v1beta1, kind: MutatingAdmissionPolicy}
      expect: pass
    - name: by default, what 1.38 removes
      object: {<<: *cron, apiVersion: resource.k8s.io/v1beta1, kind: DeviceClass}
      expect: fail
      violations: [{id: removed, message: removed in 1.38, path: apiVersion}]
    - name: a group that has gone
      object: {<<: *cron, apiVersion: extensions/v1beta1, kind: Ingress}
      expect: fail
      violations: [{id: removed, message: extensions/v1beta1 Ingress is removed in 1.22, path: apiVersion}]
    - name: stored, but last applied in the old version
      object: {<<: *cron, metadata: &applied {name: report, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"batch/v1beta1","kind":"CronJob"}'}}}
      expect: fail
      violations: [{id: removed, message: batch/v1beta1, path: 'metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]'}]
    - name: applied in the old version, reported once
      object: {<<: *beta, metadata: *applied}
      expect: fail
      violations: *removed
    - name: an annotation that is not JSON
      object: {<<: *cron, metadata: {name: report, annotations: {kubectl.kubernetes.io/last-applied-configuration: "{"}}}
      expect: pass
    - name: a custom resource's beta
      object: {<<: *cron, apiVersion: example.com/v1beta1}
      expect: unmatched
