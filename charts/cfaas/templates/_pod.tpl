{{/* The head's pod and every worker's. It takes `root`, `group` and `role` (head, cpu or gpu). */}}
{{- define "cfaas.pod" -}}
{{- $values := .root.Values -}}
{{- $head := eq .role "head" -}}
metadata:
  labels:
    {{- include "cfaas.selector" .root | nindent 4 }}
    cfaas/role: {{ .role }}
  {{- with $values.podAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- include "cfaas.podBasics" .root | nindent 2 }}
  {{- if not $head }}
  serviceAccountName: {{ include "cfaas.name" .root }}
  {{- end }}
  {{- /* Only the autoscaler, beside the head, calls Kubernetes. */}}
  automountServiceAccountToken: {{ and $head $values.autoscaling.enabled }}
  terminationGracePeriodSeconds: 60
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
        {{- end }}
      {{- if not $head }}
      lifecycle:
        {{- /* The pod leaves the Service, and finishes its requests, before Ray is told to stop. */}}
        preStop:
          exec: {command: [sleep, "15"]}
      {{- end }}
      env:
        {{- include "cfaas.env" .root | nindent 8 }}
{{- end }}

{{- define "cfaas.storeEnv" -}}
- name: CFAAS_MASTER_KEY
  {{- include "cfaas.fromSecret" .Values.masterKey | nindent 2 }}
- name: CFAAS_DATABASE_URL
  {{- include "cfaas.fromSecret" .Values.database | nindent 2 }}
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
{{- end }}

{{- define "cfaas.env" -}}
- name: CFAAS_ADMIN_KEY
  {{- include "cfaas.fromSecret" .Values.adminKey | nindent 2 }}
{{ include "cfaas.storeEnv" . }}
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
{{- end }}
- {name: OTEL_METRICS_EXPORTER, value: {{ join "," $metrics | default "none" | quote }}}
{{- range .Values.extraEnv }}
- {{ toJson . }}
{{- end }}
{{- end }}
