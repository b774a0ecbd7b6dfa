rule_files: [../../charts/cfaas/monitoring/alerts.yaml]
tests:
  - name: one in 2,000 is late
    interval: 1m
    input_series:
      - series: cfaas_questions_total{job="cfaas",result="timely"}
        values: 0+1999x90
      - series: cfaas_questions_total{job="cfaas",result="late"}
        values: 0+1x90
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing",alertname!="CfaasSilent"})
        eval_time: 80m
        exp_samples: []
  - name: 1% are late
    interval: 1m
    input_series:
      - series: cfaas_questions_total{job="cfaas",result="timely"}
        values: 0+990x90
      - series: cfaas_questions_total{job="cfaas",result="late"}
        values: 0+10x90
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing",alertname!="CfaasSilent"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="CfaasObjectiveSlowBurn"}', value: 1}
  - name: all fail at once
    interval: 1m
    input_series:
      - series: cfaas_questions_total{job="cfaas",result="timely"}
        values: 0+0x90
      - series: cfaas_questions_total{job="cfaas",result="failed"}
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
      - series: cfaas_answers_total{job="cfaas",degraded="true"}
        values: 0+10x90
      - series: cfaas_answers_total{job="cfaas",degraded="false"}
        values: 0+90x90
      - series: cfaas_job_attempts_total{job="cfaas",ending="failed"}
        values: 0+1x90
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing",alertname!="CfaasSilent"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="CfaasAnswersDegraded"}', value: 1}
          - {labels: '{alertname="CfaasJobsFailing"}', value: 1}
  - name: a new replica's first failed fit
    interval: 1m
    input_series:
      - series: cfaas_job_attempts_total{job="cfaas",ending="failed"}
        values: _x75 0 0 1 1 1 1
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing",alertname!="CfaasSilent"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="CfaasJobsFailing"}', value: 1}
  - name: the proxy finds no Gateway for 5% of requests
    interval: 1m
    input_series:
      - series: haproxy_backend_http_requests_total{job="cfaas"}
        values: 0+100x90
      - series: haproxy_backend_connection_errors_total{job="cfaas"}
        values: 0+5x90
      - series: haproxy_backend_response_errors_total{job="cfaas"}
        values: 0+0x90
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing",alertname!="CfaasSilent"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="CfaasProxyErrors"}', value: 1}
  - name: one Gateway dies with requests under way
    interval: 1m
    input_series:
      - series: haproxy_backend_http_requests_total{job="cfaas"}
        values: 0+100x90
      - series: haproxy_backend_connection_errors_total{job="cfaas"}
        values: 0+0x90
      - series: haproxy_backend_response_errors_total{job="cfaas"}
        values: 0+0x78 20+0x11
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing",alertname!="CfaasSilent"})
        eval_time: 80m
        exp_samples: []
