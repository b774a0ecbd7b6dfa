rule_files: [../../charts/cfaas/monitoring/alerts.yaml]
tests:
  - name: one in 2,000 is late, and many are refused
    interval: 1m
    input_series:
      - series: http_server_request_duration_seconds_count{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code="200"}
        values: 0+2000x90
      - series: http_server_request_duration_seconds_bucket{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code="200",le="0.2"}
        values: 0+1999x90
      - series: http_server_request_duration_seconds_count{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code="429"}
        values: 0+900x90
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing",alertname!="CfaasSilent"})
        eval_time: 80m
        exp_samples: []
  - name: 1% are late
    interval: 1m
    input_series:
      - series: http_server_request_duration_seconds_count{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code="200"}
        values: 0+1000x90
      - series: http_server_request_duration_seconds_bucket{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code="200",le="0.2"}
        values: 0+990x90
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing",alertname!="CfaasSilent"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="CfaasObjectiveSlowBurn"}', value: 1}
  - name: all fail at once
    interval: 1m
    input_series:
      - series: http_server_request_duration_seconds_count{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code="503"}
        values: 0+100x90
      - series: http_server_request_duration_seconds_bucket{job="cfaas",http_route="/v1/counterfactuals",http_response_status_code="503",le="0.2"}
        values: 0+100x90
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing",alertname!="CfaasSilent"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="CfaasObjectiveFastBurn"}', value: 1}
          - {labels: '{alertname="CfaasObjectiveSlowBurn"}', value: 1}
  - name: drift, a red memory and a queue that never empties
    interval: 1m
    input_series:
      - series: cfaas_drifted_contexts{job="cfaas"}
        values: 1+0x90
      - series: cfaas_memory_contexts{job="cfaas",indicator="coverage",status="red"}
        values: 1+0x90
      - series: cfaas_jobs{job="cfaas",state="queued"}
        values: 3+0x90
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing",alertname!="CfaasSilent"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="CfaasDataDrift"}', value: 1}
          - {labels: '{alertname="CfaasMemoryUnhealthy"}', value: 1}
          - {labels: '{alertname="CfaasJobsWaiting"}', value: 1}
  - name: degraded answers and failing fits
    interval: 1m
    input_series:
      - series: cfaas_answer_duration_seconds_count{job="cfaas",degraded="true"}
        values: 0+10x90
      - series: cfaas_answer_duration_seconds_count{job="cfaas",degraded="false"}
        values: 0+90x90
      - series: cfaas_job_duration_seconds_count{job="cfaas",ending="failed"}
        values: 0+1x90
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing",alertname!="CfaasSilent"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="CfaasAnswersDegraded"}', value: 1}
          - {labels: '{alertname="CfaasJobsFailing"}', value: 1}
