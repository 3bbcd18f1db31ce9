# Prometheus alert rules for the workers and the server. docs/monitoring.md says what to do about
# each. They expect scrape jobs whose names begin with "aislewise".
groups:
  - name: aislewise-workers
    rules:
      - alert: AislewiseDown
        expr: up{job=~"aislewise.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} doesn't answer."

      - alert: AislewiseWorkerNotReady
        expr: aislewise_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is still restoring, or can't join its group."

      - alert: AislewiseWorkerStalled
        expr: time() - aislewise_last_progress_timestamp_seconds > 120
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has stopped making progress."

      - alert: AislewiseFallingBehind
        expr: >-
          sum by (job) (aislewise_lag_records) > 1000
          and sum by (job) (aislewise_lag_records) > 60 * sum by (job) (rate(aislewise_events_total[5m]))
          and sum by (job) (deriv(aislewise_lag_records[10m])) >= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a minute of work is waiting, and it isn't shrinking."

      - alert: AislewiseCommitsFailing
        expr: increase(aislewise_commit_failures_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps going back to its last commit."

      - alert: AislewiseRecordsExpired
        # A worker finds the loss as it starts, which can be before its first scrape.
        expr: >-
          increase(aislewise_expired_records_total[1h]) > 0
          or (aislewise_expired_records_total > 0 and time() - process_start_time_seconds < 3600)
        labels: {severity: critical}
        annotations:
          summary: "Kafka deleted records before {{ $labels.instance }} read them."

      - alert: AislewiseManyDeadLetters
        expr: >-
          sum by (job) (rate(aislewise_dead_letters_total[15m]))
          > 0.01 * sum by (job) (rate(aislewise_events_total[15m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the input can't be read."

      - alert: AislewiseModelRefused
        expr: >-
          increase(aislewise_models_refused_total[1h]) > 0
          or (aislewise_models_refused_total > 0 and time() - process_start_time_seconds < 3600)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} couldn't use a new model."

  - name: aislewise-server
    rules:
      - alert: AislewiseServerStale
        expr: aislewise_serve_staleness_seconds > 60 or aislewise_serve_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} isn't serving current tags."

      - alert: AislewiseServerErrors
        expr: >-
          sum by (job, instance) (rate(aislewise_http_requests_total{status=~"5.."}[5m]))
          > 0.01 * sum by (job, instance) (rate(aislewise_http_requests_total[5m]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails over 1% of its requests."

  - name: aislewise-shops
    rules:
      - alert: AislewiseItemsChangedSides
        expr: max by (client) (aislewise_drift_alert) == 1
        labels: {severity: warning}
        annotations:
          summary: "In {{ $labels.client }}, the buyers of some items changed sides."

      - alert: AislewiseRemovingMuch
        # Twice the top of the usual 2 to 10%. A new window's first requests don't last this long.
        expr: max by (client) (aislewise_removed_share) > 0.2
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "In {{ $labels.client }}, the filter removes over a fifth of what is recommended."
