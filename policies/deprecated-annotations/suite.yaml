apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: deprecated-annotations}
spec:
  policy: deprecated-annotations
  cases:
    - name: no annotations
      object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app}]}}
      expect: pass
    - name: a template's annotations, one of them empty
      object: &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          template:
            metadata: &old {annotations: {scheduler.alpha.kubernetes.io/critical-pod: "", container.seccomp.security.alpha.kubernetes.io/app: runtime/default}}
            spec: {containers: [{name: app}]}
      expect: fail
      violations:
        - {id: deprecated, message: critical-pod is deprecated, path: 'spec.template.metadata.annotations["scheduler.alpha.kubernetes.io/critical-pod"]'}
        - {id: deprecated, message: container.seccomp, path: 'spec.template.metadata.annotations["container.seccomp.security.alpha.kubernetes.io/app"]'}
    - name: beside their replacements
      object:
        <<: *web
        spec:
          template:
            metadata: *old
            spec: {priorityClassName: high, containers: [{name: app, securityContext: {seccompProfile: {type: RuntimeDefault}}}]}
      expect: pass
    - name: an Ingress class
      object: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, annotations: {kubernetes.io/ingress.class: public}}, spec: {}}
      expect: fail
      violations: [{id: deprecated, message: ingress.class, path: 'metadata.annotations["kubernetes.io/ingress.class"]'}]
    - name: a claim's storage class
      object: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {volume.beta.kubernetes.io/storage-class: fast}}, spec: {}}
      expect: fail
      violations: [{id: deprecated, message: storage-class, path: 'metadata.annotations["volume.beta.kubernetes.io/storage-class"]'}]
    - name: a Service's unready endpoints
      object: {apiVersion: v1, kind: Service, metadata: {name: db, annotations: {service.alpha.kubernetes.io/tolerate-unready-endpoints: "true"}}, spec: {}}
      expect: fail
      violations: [{id: deprecated, message: tolerate-unready, path: 'metadata.annotations["service.alpha.kubernetes.io/tolerate-unready-endpoints"]'}]
