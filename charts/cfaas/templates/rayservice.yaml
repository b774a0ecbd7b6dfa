{{- include "cfaas.check" . -}}
{{- $secrets := include "cfaas.secrets" . -}}
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: {{ include "cfaas.name" . }}
  labels:
    {{- include "cfaas.labels" . | nindent 4 }}
spec:
  # Traffic moves to a new cluster only once its application runs. The head's Service and the
  # namespace in Redis stay unnamed: both clusters would share a fixed name, and the upgrade hang.
  upgradeStrategy: {type: NewCluster}
  rayClusterDeletionDelaySeconds: {{ .Values.upgrade.drainSeconds }}
  excludeHeadPodFromServeSvc: true
  serveConfigV2: |
    {{- include "cfaas.serveConfig" . | nindent 4 }}
  rayClusterConfig:
    rayVersion: {{ index .Chart.Annotations "cfaas/ray-version" | quote }}
    {{- if .Values.rayAuth.enabled }}
    authOptions:
      mode: token
      {{- with .Values.rayAuth.secret }}
      secretName: {{ . | quote }}
      {{- end }}
    {{- end }}
    enableInTreeAutoscaling: {{ .Values.autoscaling.enabled }}
    {{- if .Values.autoscaling.enabled }}
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: {{ .Values.autoscaling.idleSeconds }}
      {{- /* KubeRay gives this container no writable /tmp. */}}
      securityContext: {{ toJson (omit .Values.securityContext "readOnlyRootFilesystem") }}
    {{- end }}
    {{- with .Values.gcsFaultTolerance }}{{ if .enabled }}
    gcsFaultToleranceOptions:
      redisAddress: {{ required "gcsFaultTolerance needs a redisAddress." .redisAddress | quote }}
      {{- if .secret }}
      redisPassword:
        {{- include "cfaas.fromSecret" . | nindent 8 }}
      {{- end }}
    {{- end }}{{ end }}
    headGroupSpec:
      rayStartParams: {num-cpus: "0", num-gpus: "0", dashboard-host: "0.0.0.0"}
      template:
        {{- include "cfaas.pod" (dict "root" . "group" .Values.head "role" "head" "secrets" $secrets) | nindent 8 }}
    workerGroupSpecs:
      {{- range $name, $group := .Values.workerGroups }}{{ if $group.enabled }}
      {{- $role := ternary "cpu" "gpu" (empty $group.gpus) }}
      - groupName: {{ $name }}
        replicas: {{ $group.minReplicas }}
        minReplicas: {{ $group.minReplicas }}
        maxReplicas: {{ $group.maxReplicas }}
        rayStartParams:
          num-cpus: "{{ if $group.gpus }}0{{ else }}{{ $group.cpus }}{{ end }}"
          num-gpus: "{{ $group.gpus | default 0 }}"
        template:
          {{- include "cfaas.pod" (dict "root" $ "group" $group "role" $role "secrets" $secrets) | nindent 10 }}
      {{- end }}{{ end }}
