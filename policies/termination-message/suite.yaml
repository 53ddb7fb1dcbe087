apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: termination-message}
spec:
  policy: termination-message
  cases:
    - name: the log, a file of its own, and a debug container
      object: &pod
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers: [{name: app, terminationMessagePolicy: FallbackToLogsOnError}, {name: proxy, terminationMessagePath: /tmp/reason}]
          ephemeralContainers: [{name: debug}]
      expect: pass
    - name: the defaults, implied or written out
      object:
        <<: *pod
        spec:
          initContainers: [{name: migrate}]
          containers: [{name: app, terminationMessagePolicy: File, terminationMessagePath: /dev/termination-log}]
      expect: fail
      violations:
        - {id: no-fallback, message: container "migrate" leaves no message, path: "spec.initContainers[0].terminationMessagePolicy"}
        - {id: no-fallback, message: container "app" leaves no message, path: "spec.containers[0].terminationMessagePolicy"}
