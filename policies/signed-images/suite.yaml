apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: signed-images}
spec:
  policy: signed-images
  parameters: {images: [reg.example/team/*], publicKey: {file: cosign.pub}}
  answers:
    - {image: "reg.example/team/signed:1", answer: {digest: "sha256:01", signedBy: [0]}}
    - {image: "reg.example/team/unsigned:1", answer: {digest: "sha256:02"}}
    - {image: "reg.example/team/unknown:1", error: cannot reach the registry}
  cases:
    - name: a signed image, and one that is not covered
      object: &pod
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: app, image: "reg.example/team/signed:1"}, {name: proxy, image: "reg.example/team2/proxy:1"}]}
      expect: pass
    - name: an unsigned init container in a Deployment
      object:
        <<: *pod
        apiVersion: apps/v1
        kind: Deployment
        spec: {template: {spec: {initContainers: [{name: init, image: "reg.example/team/unsigned:1"}]}}}
      expect: fail
      violations: [{id: unsigned, message: which has no signature, path: "spec.template.spec.initContainers[0].image"}]
    - name: a registry that is down is not a verdict
      object: {<<: *pod, spec: {containers: [{name: app, image: "reg.example/team/unknown:1"}]}}
      expect: error
    - name: an update that keeps its image asks nothing
      object: &kept {<<: *pod, spec: {containers: [{name: app, image: "reg.example/team/unknown:1"}]}}
      request: {oldObject: *kept}
      expect: pass
