{{/*
A change here is applied to the running cluster. It holds no secret, and no `args`: Serve would
restart every replica for those. Settings are the pods' variables, which start a new cluster.
*/}}
{{- define "cfaas.serveConfig" -}}
{{- $estimators := .Values.estimators -}}
proxy_location: EveryNode
http_options: {host: 0.0.0.0, port: 8000}
logging_config: {encoding: JSON, log_level: WARNING, enable_access_log: false}
applications:
  - name: cfaas
    import_path: cfaas.serving.cluster:build
    route_prefix: /
    deployments:
      - name: Gateway
        user_config: {estimators: {{ $estimators.maxReplicas }}}
        {{- include "cfaas.scaling" .Values.gateways | nindent 8 }}
        ray_actor_options: {num_cpus: {{ .Values.gateways.cpus }}, num_gpus: 0}
      - name: Estimator
        {{- include "cfaas.scaling" $estimators | nindent 8 }}
        ray_actor_options:
          num_cpus: {{ if $estimators.gpus }}0{{ else }}{{ $estimators.cpus }}{{ end }}
          num_gpus: {{ $estimators.gpus }}
{{- end }}

{{- define "cfaas.scaling" -}}
graceful_shutdown_timeout_s: 45
{{- with .maxPerPod }}
max_replicas_per_node: {{ . }}
{{- end }}
autoscaling_config:
  min_replicas: {{ .minReplicas }}
  max_replicas: {{ .maxReplicas }}
  target_ongoing_requests: {{ .targetOngoingRequests }}
  upscale_delay_s: 10
  downscale_delay_s: 600
{{- end }}
