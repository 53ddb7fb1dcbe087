apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: deletion-protection}
spec:
  policy: deletion-protection
  cases:
    - name: a protected claim
      object: &claim {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, labels: {parapet.dev/protected: "true"}}}
      request: &delete {operation: DELETE}
      expect: fail
      violations: [{id: protected, message: label parapet.dev/protected protects it from deletion, path: 'metadata.labels["parapet.dev/protected"]'}]
    - name: no label
      object: &plain {<<: *claim, metadata: {name: data}}
      request: *delete
      expect: pass
    - name: switched off
      object: {<<: *claim, metadata: {name: data, labels: {parapet.dev/protected: "false"}}}
      request: *delete
      expect: pass
    - name: another label, with an empty value
      parameters: {label: example.com/keep}
      object: {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/keep: ""}}}
      request: *delete
      expect: fail
      violations: [{id: protected, message: example.com/keep, path: 'metadata.labels["example.com/keep"]'}]
    - name: removing the label
      object: *plain
      request: {operation: UPDATE, oldObject: *claim}
      expect: unmatched
