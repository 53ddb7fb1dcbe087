apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: no-exec}
spec:
  policy: no-exec
  cases:
    - name: exec
      object: &pod {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {}}
      request: &exec
        operation: CONNECT
        subResource: exec
        userInfo: {username: dev@example.com, groups: [developers]}
        options: {apiVersion: v1, kind: PodExecOptions, command: [sh]}
      expect: fail
      violations: [{id: exec, message: exec is not allowed on this Pod}]
    - name: attach
      parameters: {allowedGroups: [on-call]}
      object: *pod
      request: {<<: *exec, subResource: attach, options: {apiVersion: v1, kind: PodAttachOptions}}
      expect: fail
      violations: [{id: attach, message: attach is not allowed}]
    - name: an allowed group
      parameters: {allowedGroups: [developers]}
      object: *pod
      request: *exec
      expect: pass
    - name: port-forward
      object: *pod
      request: &forward {<<: *exec, subResource: portforward, options: {apiVersion: v1, kind: PodPortForwardOptions}}
      expect: pass
    - name: port-forward, where refused
      parameters: {allowPortForward: false}
      object: *pod
      request: *forward
      expect: fail
      violations: [{id: portforward, message: portforward is not allowed}]
    - name: the Pod itself
      object: *pod
      expect: unmatched
