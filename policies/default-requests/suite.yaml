apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: default-requests}
spec:
  policy: default-requests
  cases:
    - name: no resources
      object: &pod {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [&app {name: app, image: app:1}]}}
      expect: mutated
      result: {spec: {containers: [{resources: {requests: {cpu: 100m, memory: 128Mi}, limits: null}}]}}
    - name: both requests set
      object: {<<: *pod, spec: {containers: [&set {<<: *app, resources: {requests: {cpu: "0", memory: 1Gi}}}]}}
      expect: unchanged
    - name: a limit stands for its request
      object: {<<: *pod, spec: {containers: [{<<: *app, resources: {limits: {memory: 64Mi}}}]}}
      expect: mutated
      patch: [{op: add, path: /spec/containers/0/resources/requests/cpu, value: 100m}]
    - name: two of three init containers, with other amounts
      parameters: {cpu: "0.5", memory: 1G}
      object: {<<: *pod, spec: {initContainers: [{name: a, image: a:1}, {<<: *set, name: b}, {name: c, image: c:1}], containers: [*set]}}
      expect: mutated
      result:
        spec:
          initContainers:
            - {name: a, resources: {requests: {cpu: "0.5", memory: 1G}}}
            - {name: b, resources: {requests: {cpu: "0", memory: 1Gi}}}
            - {name: c, resources: {requests: {cpu: "0.5", memory: 1G}}}
    - name: the whole Pod has a limit, which the containers' requests must not pass
      object: {<<: *pod, spec: {resources: {limits: {memory: 64Mi}}, containers: [*app]}}
      expect: mutated
      result: {spec: {containers: [{resources: {requests: {cpu: 100m, memory: null}}}]}}
    - name: kubectl debug
      object: {<<: *pod, spec: {containers: [*app], ephemeralContainers: [{name: debug, image: busybox:1}]}}
      request: {operation: UPDATE, subResource: ephemeralcontainers, oldObject: *pod}
      expect: unchanged
    - name: a mirror Pod
      object: {<<: *pod, metadata: {name: etcd, annotations: {kubernetes.io/config.mirror: 0a1b}}}
      expect: unchanged
    - name: an update of an older Pod
      object: {<<: *pod, metadata: {name: web, labels: {team: shop}}}
      request: {operation: UPDATE, oldObject: *pod}
      expect: unmatched
    - name: a template
      object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [*app]}}}}
      expect: unmatched
