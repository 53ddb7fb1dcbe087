apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: service-exposure}
spec:
  policy: service-exposure
  cases:
    - name: inside the cluster
      object: &base
        apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec: {ports: [{port: 80}]}
      expect: pass
    - name: a NodePort
      object:
        <<: *base
        spec: {type: NodePort, ports: [{port: 80}]}
      expect: fail
      violations:
        - {id: node-port, message: every node, path: spec.type}
    - name: a NodePort, when allowed
      parameters: {allowNodePort: true}
      object:
        <<: *base
        spec: {type: NodePort, ports: [{port: 80}]}
      expect: pass
    - name: a public load balancer
      object:
        <<: *base
        spec: {type: LoadBalancer, loadBalancerSourceRanges: [], ports: [{port: 80}]}
      expect: fail
      violations:
        - {id: open-load-balancer, message: any address, path: spec.loadBalancerSourceRanges}
    - name: source ranges
      object:
        <<: *base
        spec: {type: LoadBalancer, loadBalancerSourceRanges: [192.0.2.0/24], ports: [{port: 80}]}
      expect: pass
    - name: source ranges that include everyone
      object:
        <<: *base
        spec: {type: LoadBalancer, loadBalancerSourceRanges: [192.0.2.0/24, "::/0"], ports: [{port: 80}]}
      expect: fail
      violations:
        - {id: open-load-balancer, message: any address, path: spec.loadBalancerSourceRanges}
    - name: source ranges in the annotation
      object:
        <<: *base
        metadata:
          name: web
          annotations:
            service.beta.kubernetes.io/load-balancer-source-ranges: "192.0.2.0/24, 10.0.0.0/8"
        spec: {type: LoadBalancer, ports: [{port: 80}]}
      expect: pass
    - name: an internal load balancer
      object:
        <<: *base
        metadata:
          name: web
          annotations:
            networking.gke.io/load-balancer-type: Internal
        spec: {type: LoadBalancer, ports: [{port: 80}]}
      expect: pass
    - name: the same annotation with another value
      object:
        <<: *base
        metadata:
          name: web
          annotations:
            service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
        spec: {type: LoadBalancer, ports: [{port: 80}]}
      expect: fail
      violations:
        - {id: open-load-balancer, message: any address, path: spec.loadBalancerSourceRanges}
