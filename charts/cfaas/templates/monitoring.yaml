{{- $prometheus := .Values.telemetry.prometheus }}
{{- if and $prometheus.enabled $prometheus.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "cfaas.name" . }}
  labels:
    {{- include "cfaas.labels" . | nindent 4 }}
    {{- with $prometheus.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "cfaas.selector" . | nindent 6 }}
  podMetricsEndpoints:
    {{- range $port := list "cfaas-metrics" "proxy-metrics" }}
    - port: {{ $port }}
      interval: 15s
      {{- if eq $port "proxy-metrics" }}
      params: {scope: [backend]}
      {{- end }}
      relabelings:
        # The alerts and the dashboard tell services apart by `job`.
        - {targetLabel: job, replacement: {{ $.Release.Namespace }}/{{ include "cfaas.name" $ }}}
    {{- end }}
{{- end }}
{{- if $prometheus.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "cfaas.name" . }}
  labels:
    {{- include "cfaas.labels" . | nindent 4 }}
    {{- with $prometheus.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- $job := printf "job=\"%s/%s\"" .Release.Namespace (include "cfaas.name" .) }}
  {{- .Files.Get "monitoring/alerts.yaml" | replace "job=\"cfaas\"" $job | replace "docs/runbooks.md" $prometheus.runbookUrl | nindent 2 }}
{{- end }}
{{- if .Values.telemetry.grafana.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "cfaas.name" . }}-dashboard
  labels:
    {{- include "cfaas.labels" . | nindent 4 }}
    {{- with .Values.telemetry.grafana.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  cfaas.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
