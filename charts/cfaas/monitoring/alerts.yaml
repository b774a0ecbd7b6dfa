# The chart puts its own job's name in place of "cfaas".
groups:
  # The objective: 99.9% of questions are answered within 200 ms. Refusals with 4xx do not count.
  - name: cfaas.objective
    rules:
      - record: job:cfaas_late_or_failed:ratio_rate5m
        expr: |
          1 - (
            sum by (job) (rate(http_server_request_duration_seconds_bucket{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code=~"2..",le="0.2"}[5m]))
            or 0 * sum by (job) (rate(http_server_request_duration_seconds_count{job="cfaas"}[5m]))
          ) / (
            sum by (job) (rate(http_server_request_duration_seconds_count{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code!~"4.."}[5m])) > 0
          )
      - record: job:cfaas_late_or_failed:ratio_rate30m
        expr: |
          1 - (
            sum by (job) (rate(http_server_request_duration_seconds_bucket{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code=~"2..",le="0.2"}[30m]))
            or 0 * sum by (job) (rate(http_server_request_duration_seconds_count{job="cfaas"}[30m]))
          ) / (
            sum by (job) (rate(http_server_request_duration_seconds_count{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code!~"4.."}[30m])) > 0
          )
      - record: job:cfaas_late_or_failed:ratio_rate1h
        expr: |
          1 - (
            sum by (job) (rate(http_server_request_duration_seconds_bucket{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code=~"2..",le="0.2"}[1h]))
            or 0 * sum by (job) (rate(http_server_request_duration_seconds_count{job="cfaas"}[1h]))
          ) / (
            sum by (job) (rate(http_server_request_duration_seconds_count{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code!~"4.."}[1h])) > 0
          )
      - record: job:cfaas_late_or_failed:ratio_rate6h
        expr: |
          1 - (
            sum by (job) (rate(http_server_request_duration_seconds_bucket{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code=~"2..",le="0.2"}[6h]))
            or 0 * sum by (job) (rate(http_server_request_duration_seconds_count{job="cfaas"}[6h]))
          ) / (
            sum by (job) (rate(http_server_request_duration_seconds_count{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code!~"4.."}[6h])) > 0
          )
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
      - alert: CfaasAnswersDegraded
        expr: |
          sum by (job) (rate(cfaas_answer_duration_seconds_count{job="cfaas",degraded="true"}[10m]))
          / sum by (job) (rate(cfaas_answer_duration_seconds_count{job="cfaas"}[10m])) > 0.05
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
        expr: sum by (job) (increase(cfaas_job_duration_seconds_count{job="cfaas",ending=~"failed|interrupted"}[30m])) > 1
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
