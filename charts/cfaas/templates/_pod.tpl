{{/* The head's pod and every worker's. It takes `root`, `group`, `role` (head, cpu or gpu) and `secrets`. */}}
{{- define "cfaas.pod" -}}
{{- $values := .root.Values -}}
{{- $head := eq .role "head" -}}
metadata:
  labels:
    {{- include "cfaas.selector" .root | nindent 4 }}
    cfaas/role: {{ .role }}
  annotations:
    cfaas/placement: {{ include "cfaas.placement" . | quote }}
    cfaas/secrets: {{ .secrets | quote }}
    {{- with $values.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- include "cfaas.podBasics" .root | nindent 2 }}
  {{- if not $head }}
  serviceAccountName: {{ include "cfaas.name" .root }}
  {{- end }}
  {{- /* Only the autoscaler, beside the head, calls Kubernetes. */}}
  automountServiceAccountToken: {{ and $head $values.autoscaling.enabled }}
  {{- /* A worker's has room for the preStop hook, the drain and Ray's own stop. */}}
  terminationGracePeriodSeconds: {{ ternary 60 (add $values.workerDrainSeconds 30) $head }}
  {{- with .group.nodeSelector }}
  nodeSelector: {{ toJson . }}
  {{- end }}
  {{- with .group.tolerations }}
  tolerations: {{ toJson . }}
  {{- end }}
  {{- with .group.affinity }}
  affinity: {{ toJson . }}
  {{- else }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "cfaas.selector" .root | nindent 10 }}
          cfaas/role: {{ .role }}
  {{- end }}
  containers:
    - name: ray
      image: {{ include (ternary "cfaas.cudaImage" "cfaas.image" (eq .role "gpu")) .root | quote }}
      {{- include "cfaas.containerBasics" .root | nindent 6 }}
      resources:
        requests: {cpu: "{{ .group.cpus }}", memory: {{ .group.memory | quote }}}
        limits:
          {{- /* It also covers the folder for logs that KubeRay adds to the head. */}}
          ephemeral-storage: {{ $values.tmpSize | quote }}
          memory: {{ .group.memory | quote }}
          {{- with .group.gpus }}
          nvidia.com/gpu: "{{ . }}"
          {{- end }}
      ports:
        {{- /* KubeRay's readiness probe and its Service both look for this name. */}}
        - {name: serve, containerPort: 8000}
        {{- if $head }}
        - {name: gcs-server, containerPort: 6379}
        - {name: dashboard, containerPort: 8265}
        {{- else if $values.telemetry.prometheus.enabled }}
        - {name: cfaas-metrics, containerPort: {{ $values.telemetry.prometheus.port }}}
        - {name: proxy-metrics, containerPort: 9101}
        {{- end }}
      {{- if not $head }}
      lifecycle:
        {{- /* The pod leaves the Service, and finishes its requests, before Ray is told to stop. */}}
        preStop:
          exec: {command: [sleep, "15"]}
      {{- end }}
      env:
        {{- if not $head }}
        - {name: RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S, value: "{{ int $values.workerDrainSeconds }}"}
        {{- end }}
        {{- include "cfaas.env" .root | nindent 8 }}
{{- end }}

{{- define "cfaas.storeEnv" -}}
- name: CFAAS_MASTER_KEY
  {{- include "cfaas.fromSecret" .Values.masterKey | nindent 2 }}
- name: CFAAS_DATABASE_URL
  {{- include "cfaas.fromSecret" .Values.database | nindent 2 }}
- {name: CFAAS_DATABASE_POOL_SIZE, value: {{ .Values.database.poolSize | quote }}}
- {name: CFAAS_DATABASE_POOL_OVERFLOW, value: {{ .Values.database.poolOverflow | quote }}}
- {name: CFAAS_OBJECTS_URL, value: {{ .Values.objects.url | quote }}}
- {name: CFAAS_S3_ENDPOINT, value: {{ .Values.objects.endpoint | quote }}}
- {name: CFAAS_S3_REGION, value: {{ .Values.objects.region | quote }}}
{{- with .Values.objects.secret }}
- name: CFAAS_S3_ACCESS_KEY_ID
  {{- include "cfaas.fromSecret" (dict "secret" . "key" "access-key-id") | nindent 2 }}
- name: CFAAS_S3_SECRET_ACCESS_KEY
  {{- include "cfaas.fromSecret" (dict "secret" . "key" "secret-access-key") | nindent 2 }}
{{- else }}
- {name: CFAAS_S3_AMBIENT_CREDENTIALS, value: "true"}
{{- end }}
{{- if .Values.privateCA.configMap }}
{{- range list "SSL_CERT_FILE" "PGSSLROOTCERT" "OTEL_EXPORTER_OTLP_CERTIFICATE" "RAY_REDIS_CA_CERT" }}
- {name: {{ . }}, value: /tmp/certificates.pem}
{{- end }}
{{- /* Under libpq's default, a certificate that fails the check leads to a plain connection. */}}
- {name: PGSSLMODE, value: verify-full}
{{- end }}
{{- end }}

{{- define "cfaas.env" -}}
- name: CFAAS_ADMIN_KEY
  {{- include "cfaas.fromSecret" .Values.adminKey | nindent 2 }}
{{ include "cfaas.storeEnv" . }}
- {name: CFAAS_ESTIMATOR_GPUS, value: {{ .Values.estimators.gpus | quote }}}
- {name: CFAAS_GPU_MEMORY_SHARE, value: {{ .Values.estimators.gpuMemoryShare | quote }}}
- {name: CFAAS_MAX_FITS, value: {{ .Values.fits.max | quote }}}
- {name: CFAAS_FIT_CPUS, value: {{ .Values.fits.cpus | quote }}}
- {name: CFAAS_FIT_SHARDS, value: {{ .Values.fits.shards | quote }}}
- {name: CFAAS_MODEL_CACHE_BYTES, value: "{{ int64 .Values.modelCacheBytes }}"}
{{- with .Values.trustedProxies }}
- {name: CFAAS_TRUSTED_PROXIES, value: {{ join "," . | quote }}}
{{- end }}
{{- with .Values.corsOrigins }}
- {name: CFAAS_CORS_ORIGINS, value: {{ join "," . | quote }}}
{{- end }}
{{- with .Values.oidc }}{{ if .issuer }}
- {name: CFAAS_OIDC_CLIENT_ID, value: {{ required "oidc needs a clientId." .clientId | quote }}}
{{- if .secret }}
- name: CFAAS_OIDC_CLIENT_SECRET
  {{- include "cfaas.fromSecret" . | nindent 2 }}
{{- end }}
{{- range $name, $value := pick . "issuer" "audience" "nameClaim" "tenantClaim" "roleClaim" "sessionHours" }}
- {name: CFAAS_OIDC_{{ snakecase $name | upper }}, value: {{ $value | quote }}}
{{- end }}
- {name: CFAAS_OIDC_SCOPES, value: {{ join "," .scopes | quote }}}
- {name: CFAAS_OIDC_GRANTS, value: {{ toJson .grants | quote }}}
{{- end }}{{ end }}
{{- range $name, $value := .Files.Get "environment.yaml" | fromYaml }}
- {name: {{ $name }}, value: {{ $value | quote }}}
{{- end }}
{{- $otlp := .Values.telemetry.otlp }}{{ $prometheus := .Values.telemetry.prometheus }}
{{- $metrics := list }}
{{- if $otlp.endpoint }}
- {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ $otlp.endpoint | quote }}}
- {name: OTEL_EXPORTER_OTLP_PROTOCOL, value: {{ $otlp.protocol | quote }}}
- {name: OTEL_TRACES_SAMPLER, value: parentbased_traceidratio}
- {name: OTEL_TRACES_SAMPLER_ARG, value: {{ $otlp.sampleRatio | quote }}}
{{- if $otlp.metrics }}{{ $metrics = append $metrics "otlp" }}{{ end }}
{{- end }}
{{- if $prometheus.enabled }}{{ $metrics = append $metrics "prometheus" }}
- {name: OTEL_EXPORTER_PROMETHEUS_HOST, value: "0.0.0.0"}
- {name: OTEL_EXPORTER_PROMETHEUS_PORT, value: {{ $prometheus.port | quote }}}
{{- /* Otherwise Prometheus would need Ray's token, which also runs code, to read HAProxy's errors. */}}
- {name: RAY_AUTH_SKIP_METRICS, value: "1"}
{{- end }}
- {name: OTEL_METRICS_EXPORTER, value: {{ join "," $metrics | default "none" | quote }}}
{{- range .Values.extraEnv }}
- {{ toJson . }}
{{- end }}
{{- end }}
