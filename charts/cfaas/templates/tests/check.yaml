apiVersion: v1
kind: Pod
metadata:
  name: {{ include "cfaas.name" . }}-test
  labels:
    {{- include "cfaas.labels" . | nindent 4 }}
    cfaas/test-of: {{ include "cfaas.name" . }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "cfaas.podBasics" . | nindent 2 }}
  automountServiceAccountToken: false
  restartPolicy: Never
  containers:
    - name: test
      image: {{ include "cfaas.image" . | quote }}
      {{- include "cfaas.containerBasics" . | nindent 6 }}
      command: [cfaas, check, "http://{{ include "cfaas.service" . }}:8000"]
      env:
        - name: CFAAS_ADMIN_KEY
          {{- include "cfaas.fromSecret" .Values.adminKey | nindent 10 }}
      resources:
        requests: {cpu: 100m, memory: 512Mi}
        limits: {memory: 512Mi}
