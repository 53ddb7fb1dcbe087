apiVersion: parapet.dev/v1alpha1
kind: Policy
metadata: {name: default-requests}
spec:
  title: Gets default requests
  description: >-
    The scheduler reserves nothing for a container without requests, and it is the first to be
    evicted. A resource that has a request or a limit, on the container or on the whole Pod, is left
    alone. So are ephemeral containers and mirror Pods. A LimitRange's defaults come first.
  severity: low
  remediation: set requests from the container's measured use
  match: {kinds: [Pod]}
  parameters:
    cpu:
      type: string
      pattern: '^([0-9]+m|[0-9]+(\.[0-9]{1,3})?)$'
      default: 100m
      description: The CPU request to fill in
    memory:
      type: string
      pattern: '^[0-9]+(\.[0-9]+)?([KMGT]i|[kMGT])?$'
      default: 128Mi
      description: The memory request to fill in
  mutate:
    when: "!('kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({}))"
    default:
      spec:
        each(initContainers, containers):
          resources:
            requests: >-
              {{ {'cpu': params.cpu, 'memory': params.memory}.transformMap(name, amount,
                   [item, object.spec].all(holder,
                     !(name in holder.?resources.?requests.orValue({})) &&
                     !(name in holder.?resources.?limits.orValue({}))),
                   amount) }}
