apiVersion: parapet.dev/v1alpha1
kind: Policy
metadata: {name: cleanup-bare-pods}
spec:
  title: Old bare Pods are deleted
  description: >-
    Pods from `kubectl run` are forgotten, keep their resources and stop node drains. This deletes old
    Pods that have no owner, running or not. It spares mirror Pods, generated ones, and those that a
    Deployment, StatefulSet or DaemonSet has orphaned and may adopt again.
  severity: low
  remediation: run it from a Deployment or a Job, or write an Exception
  match: {kinds: [Pod]}
  parameters:
    schedule: {type: string, default: "0 * * * *", description: "When to delete, as a cron schedule in UTC"}
    olderThan:
      type: string
      pattern: "^([0-9]{1,5}[hms])+$"
      default: 24h
      description: How long after its creation a Pod is kept, in h, m and s
  cleanup:
    schedule: "{{ params.schedule }}"
    when: >-
      size(object.metadata.?ownerReferences.orValue([])) == 0 &&
      !('kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({})) &&
      !['pod-template-hash', 'controller-revision-hash', 'parapet.dev/generated'].exists(key,
        key in object.metadata.?labels.orValue({})) &&
      has(object.metadata.creationTimestamp) &&
      now - timestamp(object.metadata.creationTimestamp) >= duration(params.olderThan)
