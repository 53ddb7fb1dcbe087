apiVersion: parapet.dev/v1alpha1
kind: Policy
metadata: {name: cleanup-expired-exceptions}
spec:
  title: Expired Exceptions are deleted
  description: >-
    An expired Exception excuses nothing, and hides the live ones in a list. It is kept for a while, so
    that its owner can see why the denials began and renew it. `parapet changes` keeps its content.
    A generated one stays, since its policy would make it again with a new expiry.
  severity: info
  remediation: move `expiresAt` forward if it is still needed
  match: {kinds: [parapet.dev/Exception, parapet.dev/ClusterException]}
  parameters:
    schedule: {type: string, default: "0 * * * *", description: "When to delete, as a cron schedule in UTC"}
    olderThan:
      type: string
      pattern: "^([0-9]{1,5}[hms])+$"
      default: 168h
      description: How long after its expiry an Exception is kept, in h, m and s
  cleanup:
    schedule: "{{ params.schedule }}"
    when: >-
      object.?spec.?expiresAt.hasValue() &&
      !('parapet.dev/generated' in object.metadata.?labels.orValue({})) &&
      now - timestamp(object.spec.expiresAt) >= duration(params.olderThan)
