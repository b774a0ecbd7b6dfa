{{- if .Values.migration.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "cfaas.name" . }}-migrate
  labels:
    {{- include "cfaas.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: {{ .Values.migration.timeoutSeconds }}
  template:
    spec:
      {{- include "cfaas.podBasics" . | nindent 6 }}
      automountServiceAccountToken: false
      restartPolicy: Never
      containers:
        - name: migrate
          image: {{ include "cfaas.image" . | quote }}
          {{- include "cfaas.containerBasics" . | nindent 10 }}
          command: [cfaas, migrate]
          workingDir: /tmp
          env:
            {{- include "cfaas.storeEnv" . | nindent 12 }}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 512Mi}
{{- end }}
