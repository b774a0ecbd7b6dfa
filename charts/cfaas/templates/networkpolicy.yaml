{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $own := dict "podSelector" (dict "matchLabels" (include "cfaas.selector" . | fromYaml)) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "cfaas.name" . }}
  labels:
    {{- include "cfaas.labels" . | nindent 4 }}
spec:
  podSelector: {{ toJson $own.podSelector }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - from: [{{ toJson $own }}]
    - ports: [{port: 8000}]
      {{- with $policy.clients }}
      {{- $test := dict "podSelector" (dict "matchLabels" (dict "cfaas/test-of" (include "cfaas.name" $))) }}
      from: {{ toJson (append . $test) }}
      {{- end }}
    - ports: [{port: 8265}, {port: 8000}]
      from: {{ toJson $policy.operator }}
    {{- if and .Values.telemetry.prometheus.enabled $policy.scrapers }}
    - ports: [{port: {{ .Values.telemetry.prometheus.port }}}, {port: 9101}]
      from: {{ toJson $policy.scrapers }}
    {{- end }}
  {{- with $policy.egress }}
  egress:
    - to: [{{ toJson $own }}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
