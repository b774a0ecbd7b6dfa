# The chart puts its own job's name in place of "cfaas".
groups:
  # The objective: 99.9% of questions are answered within 200 ms. Refusals with 4xx do not count.
  - name: cfaas.objective
    rules:
      - record: job:cfaas_late_or_failed:ratio_rate5m
        expr: |
          sum by (job) (rate(cfaas_questions_total{job="cfaas",result!="timely"}[5m]))
          / (sum by (job) (rate(cfaas_questions_total{job="cfaas"}[5m])) > 0)
      - record: job:cfaas_late_or_failed:ratio_rate30m
        expr: |
          sum by (job) (rate(cfaas_questions_total{job="cfaas",result!="timely"}[30m]))
          / (sum by (job) (rate(cfaas_questions_total{job="cfaas"}[30m])) > 0)
      - record: job:cfaas_late_or_failed:ratio_rate1h
        expr: |
          sum by (job) (rate(cfaas_questions_total{job="cfaas",result!="timely"}[1h]))
          / (sum by (job) (rate(cfaas_questions_total{job="cfaas"}[1h])) > 0)
      - record: job:cfaas_late_or_failed:ratio_rate6h
        expr: |
          sum by (job) (rate(cfaas_questions_total{job="cfaas",result!="timely"}[6h]))
          / (sum by (job) (rate(cfaas_questions_total{job="cfaas"}[6h])) > 0)
      - alert: CfaasObjectiveFastBurn
        expr: |
          job:cfaas_late_or_failed:ratio_rate1h{job="cfaas"} > 14.4 * 0.001
          and job:cfaas_late_or_failed:ratio_rate5m{job="cfaas"} > 14.4 * 0.001
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Late or failed answers have used 2% of the month's allowance in an hour.
          runbook_url: docs/runbooks.md#answers-are-late-or-failing
      - alert: CfaasObjectiveSlowBurn
        expr: |
          job:cfaas_late_or_failed:ratio_rate6h{job="cfaas"} > 6 * 0.001
          and job:cfaas_late_or_failed:ratio_rate30m{job="cfaas"} > 6 * 0.001
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Late or failed answers have used 5% of the month's allowance in six hours.
          runbook_url: docs/runbooks.md#answers-are-late-or-failing
  - name: cfaas.service
    rules:
      - alert: CfaasSilent
        expr: absent(cfaas_queue_depth{job="cfaas"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Gateway is reporting.
          runbook_url: docs/runbooks.md#no-gateway-is-reporting
      # These requests get HAProxy's plain 500, so no Gateway counts them. Retries hide a short burst.
      - alert: CfaasProxyErrors
        expr: |
          sum by (job) (increase(haproxy_backend_connection_errors_total{job="cfaas"}[2m]))
          + sum by (job) (increase(haproxy_backend_response_errors_total{job="cfaas"}[2m]))
          > 14.4 * 0.001 * sum by (job) (increase(haproxy_backend_http_requests_total{job="cfaas"}[2m]))
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Ray's proxy is failing requests that no Gateway answers.
          runbook_url: docs/runbooks.md#the-proxy-fails-requests
      - alert: CfaasAnswersDegraded
        expr: |
          sum by (job) (rate(cfaas_answers_total{job="cfaas",degraded="true"}[10m]))
          / sum by (job) (rate(cfaas_answers_total{job="cfaas"}[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of answers are degraded.
          runbook_url: docs/runbooks.md#answers-are-degraded
      - alert: CfaasJobsWaiting
        expr: max by (job) (cfaas_jobs{job="cfaas",state="queued"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The queue of fits has not emptied for half an hour.
          runbook_url: docs/runbooks.md#fits-wait-or-fail
      - alert: CfaasJobsFailing
        expr: sum by (job) (increase(cfaas_job_attempts_total{job="cfaas",ending=~"failed|interrupted"}[30m])) > 0
        for: 0m
        labels: {severity: warning}
        annotations:
          summary: Fits are failing for reasons other than their input.
          runbook_url: docs/runbooks.md#fits-wait-or-fail
  - name: cfaas.models
    rules:
      - alert: CfaasDataDrift
        expr: max by (job) (cfaas_drifted_contexts{job="cfaas"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A context's recent rows are unlike its earlier ones.
          runbook_url: docs/runbooks.md#data-has-drifted
      - alert: CfaasMemoryUnhealthy
        expr: max by (job, indicator) (cfaas_memory_contexts{job="cfaas",status="red"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A context's memory is red on {{ $labels.indicator }}.
          runbook_url: docs/runbooks.md#memory-is-unhealthy
