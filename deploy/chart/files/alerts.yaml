# Prometheus rules for Parapet. They expect the labels job="parapet" and `namespace` on its targets.
groups:
  - name: parapet-availability
    rules:
      - alert: ParapetDown
        expr: absent(up{job="parapet"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Parapet process answers
          description: Requests are either refused or admitted unchecked. Run `parapet doctor`.
      - alert: ParapetPodDown
        expr: up{job="parapet"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A Parapet process does not answer
          description: "{{ $labels.instance }} cannot be scraped. Read its Pod's events and logs."
      - alert: ParapetBreakGlass
        expr: max by (namespace) (parapet_break_glass) == 1
        labels: {severity: critical}
        annotations:
          summary: Break-glass is on
          description: Nothing is enforced until someone runs `parapet break-glass off`.
      - alert: ParapetNoLeader
        expr: max by (namespace, role) (parapet_leader) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A role has no leader
          description: No {{ $labels.role }} process holds the Lease, so that work has stopped.
      # Renewal comes with a third of the lifetime left, so this suits lifetimes over 21 days.
      - alert: ParapetCertificateExpiring
        expr: min by (namespace) (parapet_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The serving certificate expires within a week
          description: It was not renewed. Once it expires, the API server cannot call the webhooks.
      - alert: ParapetRegistrationContested
        expr: sum by (namespace) (increase(parapet_registration_repairs_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Something keeps changing the webhook configurations
          description: Parapet repairs them each time. Their managedFields name the other writer.

  - name: parapet-admission
    rules:
      - alert: ParapetAdmissionSlow
        expr: histogram_quantile(0.99, sum by (namespace, le) (rate(parapet_admission_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One review in a hundred takes over a second
          description: The API server waits three. Look for a slow policy or look-up, or for CPU throttling.
      - alert: ParapetAdmissionShedding
        expr: sum by (namespace) (rate(parapet_admission_shed_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Admission is overloaded
          description: Reviews are answered by the failure policy instead of being judged. Add replicas or CPU.
      - alert: ParapetPolicyErrors
        expr: sum by (namespace) (rate(parapet_admission_policy_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Policies keep failing to evaluate
          description: The failure policy decides those requests. `parapet events list` names the policies.
      - alert: ParapetLookupsFailing
        expr: sum by (namespace) (rate(parapet_lookups_total{result="failed"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls to a registry or service keep failing
          description: The policies that need their answers give errors.

  - name: parapet-policies
    rules:
      - alert: ParapetPolicyFaults
        expr: max by (namespace) (parapet_policy_faults) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some policy documents are not in force as written
          description: The status of each broken or incomplete document gives the cause.
      # A labelled counter first appears at 1, which increase() cannot see.
      - alert: ParapetReloadFailed
        expr: >-
          sum by (namespace, of) (
            increase(parapet_reload_failures_total[15m]) > 0
            or (parapet_reload_failures_total > 0 unless last_over_time(parapet_reload_failures_total[1h] offset 15m))
          )
        labels: {severity: warning}
        annotations:
          summary: Changed files could not be loaded
          description: The process keeps its last good {{ $labels.source }}, but a restart would fail. The log has the cause.
      - alert: ParapetCacheStale
        expr: max by (namespace) (parapet_cache_age_seconds) > 300
        labels: {severity: warning}
        annotations:
          summary: A watch has been interrupted for five minutes
          description: Policies see the cluster as it was then. Check the way to the API server.
      - alert: ParapetCacheIncomplete
        expr: max by (namespace) (parapet_cache_failed_types) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Parapet cannot read a type that its policies need
          description: "`parapet status` names it. Grant the right, or install its CustomResourceDefinition."
      - alert: ParapetAutomationFailing
        expr: sum by (namespace) (rate(parapet_automation_writes_total{action="failed"}[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Automation's writes keep failing
          description: The policy's status names any right that is missing.

  - name: parapet-ledger
    rules:
      - alert: ParapetOutboxBacklog
        expr: max by (namespace, role) (parapet_outbox_records) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Records are not reaching the hub
          description: They wait in the {{ $labels.role }} outbox until it is full. Check the hub and its database.
      - alert: ParapetRecordsLost
        expr: >-
          sum by (namespace, reason) (
            increase(parapet_outbox_records_lost_total[15m]) > 0
            or (parapet_outbox_records_lost_total > 0 unless last_over_time(parapet_outbox_records_lost_total[1h] offset 15m))
          )
        labels: {severity: critical}
        annotations:
          summary: Events were lost
          description: The ledger has a gap ({{ $labels.reason }}). Verdicts were not affected.
      - alert: ParapetComplianceUnknown
        expr: max by (namespace) (parapet_compliance_state{state="unknown"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Compliance is unknown
          description: An audit is silent or incomplete. `parapet status` says which.
      - alert: ParapetNonCompliant
        expr: max by (namespace) (parapet_compliance_state{state="non-compliant"}) == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Stored objects break guardrails
          description: "`parapet findings` lists them."
