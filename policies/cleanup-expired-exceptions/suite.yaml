apiVersion: parapet.dev/v1alpha1
kind: TestSuite
metadata: {name: cleanup-expired-exceptions}
spec:
  policy: cleanup-expired-exceptions
  cases:
    - name: expired a week ago
      now: &now 2027-01-10T00:00:00Z
      object: &exception
        apiVersion: parapet.dev/v1alpha1
        kind: Exception
        metadata: {name: legacy}
        spec: {<<: &terms {policies: [probes], workloads: [{name: web}], owner: shop@example.com, reason: No endpoint yet}, expiresAt: 2027-01-03T00:00:00Z}
      expect: deleted
    - name: expired yesterday
      now: *now
      object: &recent {<<: *exception, spec: {<<: *terms, expiresAt: 2027-01-09T00:00:00+02:00}}
      expect: unchanged
    - name: deleted as soon as it expires
      now: *now
      parameters: {olderThan: 0s}
      object: *recent
      expect: deleted
    - name: in force
      now: *now
      parameters: {olderThan: 0s}
      object: {<<: *exception, spec: {<<: *terms, expiresAt: 2027-01-10T00:00:01Z}}
      expect: unchanged
    - name: permanent
      now: *now
      object: {<<: *exception, spec: {<<: *terms, permanent: true}}
      expect: unchanged
    - name: a ClusterException
      now: *now
      object: {<<: *exception, kind: ClusterException}
      expect: deleted
    - name: a policy would generate it again
      now: *now
      object: {<<: *exception, metadata: {name: legacy, labels: {parapet.dev/generated: 0a1b}}}
      expect: unchanged
