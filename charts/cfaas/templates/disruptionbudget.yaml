{{- if .Values.disruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "cfaas.name" . }}
  labels:
    {{- include "cfaas.labels" . | nindent 4 }}
spec:
  # A count, because Kubernetes cannot learn a RayCluster's size to work out maxUnavailable.
  minAvailable: {{ .Values.disruptionBudget.minAvailable }}
  # A pod with no replica is never ready, and must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "cfaas.selector" . | nindent 6 }}
      cfaas/role: cpu
{{- end }}
