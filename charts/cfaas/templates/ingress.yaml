{{- if .Values.ingress.enabled }}
{{- $host := required "The ingress needs a host." .Values.ingress.host }}
{{- if not (or .Values.ingress.tlsSecret .Values.ingress.tlsEndsAt) }}
{{- fail "Keys must not travel over plain HTTP. Give ingress.tlsSecret, or say in ingress.tlsEndsAt what ends TLS in front of the ingress." }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "cfaas.name" . }}
  labels:
    {{- include "cfaas.labels" . | nindent 4 }}
  {{- with .Values.ingress.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ $host | quote }}], secretName: {{ . | quote }}}
  {{- end }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "cfaas.service" . }}, port: {number: 8000}}
{{- end }}
