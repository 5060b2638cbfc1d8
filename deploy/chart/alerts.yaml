# Example alerts, as a Prometheus rule file. docs/runbooks.md has a section for each.
# Every web replica gives the same figures for the whole installation, hence `max` where a sum might be expected.
groups:
  - name: tenure
    rules:
      - alert: TenureNotScraped
        expr: absent(up{job="tenure"} == 1)
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "No web replica gives metrics, so the other alerts are blind."
          runbook: docs/runbooks.md#tenurenotscraped
      - alert: TenureRedisDown
        expr: max(tenure_redis_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Redis is not answering, so tenants' new pods are refused."
          runbook: docs/runbooks.md#tenureredisdown
      - alert: TenureDatabaseDown
        expr: max(tenure_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The database cannot be used. Admission goes on, but nothing can be changed."
          runbook: docs/runbooks.md#tenuredatabasedown
      - alert: TenureAdmissionDown
        expr: max(tenure_admission_replicas) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No admission replica is running, so tenants' new pods are refused."
          runbook: docs/runbooks.md#tenureadmissiondown
      - alert: TenureAdmissionUnavailable
        expr: >-
          sum(max without (instance, pod) (rate(tenure_admission_seconds_count{outcome="unavailable"}[2m]))) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Admission keeps telling tenants to try again."
          runbook: docs/runbooks.md#tenureadmissionunavailable
      - alert: TenureAdmissionSlow
        expr: >-
          histogram_quantile(0.99, sum by (le) (rate(tenure_admission_seconds_bucket{kind="review"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One review in a hundred takes more than 250 ms."
          runbook: docs/runbooks.md#tenureadmissionslow
      - alert: TenureWorkerStalled
        expr: >-
          max(tenure_sweep_alive) == 0
          or max(tenure_ledger_lag_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Changes are not reaching the ledger or the clusters."
          runbook: docs/runbooks.md#tenureworkerstalled
      - alert: TenureWatchSilent
        expr: max by (cluster_name) (tenure_cluster_observed) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Nothing is heard from {{ $labels.cluster_name }}, so its quota is not being released."
          runbook: docs/runbooks.md#tenurewatchsilent
      - alert: TenureLedgerIncomplete
        expr: >-
          max by (cluster_name) (tenure_cluster_counted) == 0
          or max by (cluster_name) (tenure_cluster_uncountable_kinds) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "Something on {{ $labels.cluster_name }} cannot be counted, so its growth is refused."
          runbook: docs/runbooks.md#tenureledgerincomplete
      - alert: TenureNotEnforcing
        expr: max by (cluster_name) (tenure_cluster_enforcing) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Quota is not enforced on {{ $labels.cluster_name }}."
          runbook: docs/runbooks.md#tenurenotenforcing
      - alert: TenureClusterBehind
        expr: >-
          max by (cluster_name) (tenure_cluster_push_failing) == 1
          or max by (cluster_name) (tenure_cluster_lag_seconds) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Changes, removed roles among them, are not reaching {{ $labels.cluster_name }}."
          runbook: docs/runbooks.md#tenureclusterbehind
      - alert: TenureSchedulingBehind
        expr: max by (cluster_name) (tenure_cluster_failed_parts) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Queues, fairness objects or nodes cannot be written on {{ $labels.cluster_name }}."
          runbook: docs/runbooks.md#tenureschedulingbehind
      - alert: TenureNamespacesNeedAttention
        expr: max by (cluster_name) (tenure_cluster_failed_namespaces + tenure_cluster_unknown_namespaces) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Namespaces on {{ $labels.cluster_name }} have failed, or are not in the database."
          runbook: docs/runbooks.md#tenurenamespacesneedattention
      - alert: TenureWebErrors
        expr: >-
          sum(rate(tenure_http_seconds_count{status="5xx"}[5m])) / sum(rate(tenure_http_seconds_count[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "More than one request in twenty fails."
          runbook: docs/runbooks.md#tenureweberrors
      - alert: TenureMailStuck
        expr: max(tenure_unsent_mail) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Notifications are not being mailed."
          runbook: docs/runbooks.md#tenuremailstuck
      - alert: TenureCertificateExpiring
        expr: >-
          min(tenure_authority_expiry_timestamp_seconds) - time() < 90 * 86400
          or min(tenure_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Admission's certificate or its authority will soon expire."
          runbook: docs/runbooks.md#tenurecertificateexpiring
