# For `promtool test rules`. Each test asks which alerts fire, so one that fires wrongly fails it too.
rule_files: [../chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy install, with standbys and old losses, is quiet
    interval: 1m
    input_series:
      - &up {series: 'up{job="parapet", instance="a"}', values: 1x120}
      - {series: parapet_break_glass, values: 0x120}
      - {series: 'parapet_leader{role="audit", instance="a"}', values: 1x120}
      - {series: 'parapet_leader{role="audit", instance="b"}', values: 0x120}
      - {series: 'parapet_certificate_expiry_timestamp_seconds{instance="a"}', values: 31536000x120}
      - {series: 'parapet_certificate_expiry_timestamp_seconds{instance="b"}', values: 0x120}
      - {series: parapet_registration_repairs_total, values: 0x110 1x10}
      - {series: 'parapet_admission_duration_seconds_bucket{le="0.004"}', values: 0+600x120}
      - {series: 'parapet_admission_duration_seconds_bucket{le="+Inf"}', values: 0+600x120}
      - {series: parapet_admission_shed_total, values: 0x116 50x4}
      - {series: parapet_admission_policy_errors_total, values: 0x110 3x10}
      - {series: 'parapet_lookups_total{result="ok"}', values: 0+9x120}
      - {series: parapet_policy_faults, values: 0x120}
      - {series: 'parapet_reload_failures_total{source="policies"}', values: 2x120}
      - {series: parapet_cache_age_seconds, values: 0x118 60 120}
      - {series: parapet_cache_failed_types, values: 0x120}
      - {series: 'parapet_automation_writes_total{action="generated"}', values: 0+1x120}
      - {series: 'parapet_outbox_records{role="audit"}', values: 3x115 9000x5}
      - {series: 'parapet_outbox_records_lost_total{reason="outbox-full"}', values: 7x120}
      - {series: 'parapet_compliance_state{state="compliant"}', values: 1x120}
      - {series: 'parapet_compliance_state{state="non-compliant"}', values: 0x120}
      - {series: 'parapet_compliance_state{state="unknown"}', values: 0x120}
    promql_expr_test:
      - {eval_time: 2h, expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', exp_samples: []}

  - name: no target at all
    interval: 1m
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - {eval_time: 6m, expr: *firing, exp_samples: [{labels: '{alertname="ParapetDown"}', value: 1}]}

  - name: one replica is down, and the other does not take the Lease
    interval: 1m
    input_series:
      - *up
      - {series: 'up{job="parapet", instance="b"}', values: 0x20}
      - {series: 'parapet_leader{role="audit", instance="a"}', values: 0x20}
    promql_expr_test:
      - eval_time: 11m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="ParapetNoLeader"}', value: 1}
          - {labels: '{alertname="ParapetPodDown"}', value: 1}

  - name: break-glass alerts at once, and until it ends
    interval: 1m
    input_series:
      - *up
      - {series: 'parapet_break_glass{instance="a"}', values: 0 1x60 0}
      - {series: 'parapet_break_glass{instance="b"}', values: 0 1x60 0}
    promql_expr_test:
      - {eval_time: 1m, expr: *firing, exp_samples: &glass [{labels: '{alertname="ParapetBreakGlass"}', value: 1}]}
      - {eval_time: 61m, expr: *firing, exp_samples: *glass}
      - {eval_time: 62m, expr: *firing, exp_samples: []}

  - name: the first count of a labelled counter alerts, as does a later one
    interval: 1m
    input_series:
      - *up
      - {series: 'parapet_outbox_records_lost_total{reason="write-failed"}', values: _x10 1x40 2x10}
      - {series: 'parapet_reload_failures_total{source="policies"}', values: _x10 1x40 2x10}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples: &counted
          - {labels: '{alertname="ParapetRecordsLost"}', value: 1}
          - {labels: '{alertname="ParapetReloadFailed"}', value: 1}
      - {eval_time: 40m, expr: *firing, exp_samples: []}
      - {eval_time: 55m, expr: *firing, exp_samples: *counted}
    alert_rule_test:
      - eval_time: 20m
        alertname: ParapetRecordsLost
        exp_alerts:
          - exp_labels: {severity: critical, reason: write-failed}
            exp_annotations:
              summary: Events were lost
              description: The ledger has a gap (write-failed). Verdicts were not affected.

  - name: admission is overloaded
    interval: 1m
    input_series:
      - *up
      - {series: 'parapet_admission_duration_seconds_bucket{le="1.024"}', values: 0+90x20}
      - {series: 'parapet_admission_duration_seconds_bucket{le="2.048"}', values: 0+100x20}
      - {series: 'parapet_admission_duration_seconds_bucket{le="+Inf"}', values: 0+100x20}
      - {series: parapet_admission_shed_total, values: 0+5x20}
      - {series: parapet_admission_policy_errors_total, values: 0+5x20}
      - {series: 'parapet_lookups_total{result="failed"}', values: 0+5x20}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="ParapetAdmissionShedding"}', value: 1}
          - {labels: '{alertname="ParapetAdmissionSlow"}', value: 1}
          - {labels: '{alertname="ParapetLookupsFailing"}', value: 1}
          - {labels: '{alertname="ParapetPolicyErrors"}', value: 1}

  - name: rights are taken away
    interval: 1m
    input_series:
      - *up
      - {series: parapet_cache_age_seconds, values: 0+60x40}
      - {series: parapet_cache_failed_types, values: 1x40}
      - {series: parapet_certificate_expiry_timestamp_seconds, values: 86400x40}
      - {series: 'parapet_automation_writes_total{action="failed"}', values: 0+1x40}
      - {series: 'parapet_outbox_records{role="admission"}', values: 0+50x40}
      - {series: 'parapet_compliance_state{state="unknown"}', values: 1x40}
    promql_expr_test:
      - eval_time: 40m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="ParapetAutomationFailing"}', value: 1}
          - {labels: '{alertname="ParapetCacheIncomplete"}', value: 1}
          - {labels: '{alertname="ParapetCacheStale"}', value: 1}
          - {labels: '{alertname="ParapetCertificateExpiring"}', value: 1}
          - {labels: '{alertname="ParapetComplianceUnknown"}', value: 1}
          - {labels: '{alertname="ParapetOutboxBacklog"}', value: 1}

  - name: other writers break things
    interval: 1m
    input_series:
      - *up
      - {series: parapet_registration_repairs_total, values: 0+1x70}
      - {series: parapet_policy_faults, values: 2x70}
      - {series: 'parapet_compliance_state{state="non-compliant"}', values: 1x70}
    promql_expr_test:
      - eval_time: 70m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="ParapetNonCompliant"}', value: 1}
          - {labels: '{alertname="ParapetPolicyFaults"}', value: 1}
          - {labels: '{alertname="ParapetRegistrationContested"}', value: 1}
