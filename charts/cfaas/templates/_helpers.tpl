{{/* KubeRay allows 47 characters. A hash keeps two long names apart. */}}
{{- define "cfaas.name" -}}
{{- $release := .Release.Name | replace "." "-" -}}
{{- $plain := and (contains "cfaas" $release) (regexMatch "^[a-z]" $release) -}}
{{- $name := .Values.fullnameOverride | default (ternary $release (printf "cfaas-%s" $release) $plain) -}}
{{- if gt (len $name) 47 -}}
{{ $name | trunc 40 | trimSuffix "-" }}-{{ sha256sum $name | trunc 6 }}
{{- else -}}
{{ $name }}
{{- end -}}
{{- end }}

{{/* KubeRay's Service, which it moves to the new cluster in an upgrade. */}}
{{- define "cfaas.service" -}}
{{ include "cfaas.name" . }}-serve-svc
{{- end }}

{{/* Pods have no version label, or every chart release would replace the cluster. */}}
{{- define "cfaas.selector" -}}
cfaas/instance: {{ include "cfaas.name" . }}
{{- end }}

{{- define "cfaas.labels" -}}
app.kubernetes.io/name: cfaas
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{- define "cfaas.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "cfaas.cudaImage" -}}
{{- with .Values.image.cudaTag -}}
{{ $.Values.image.repository }}:{{ . }}
{{- else -}}
{{ include "cfaas.image" . }}-cuda
{{- end -}}
{{- end }}

{{- define "cfaas.fromSecret" -}}
valueFrom:
  secretKeyRef: {name: {{ .secret | quote }}, key: {{ .key | quote }}}
{{- end }}

{{/* What every pod's spec has. The root is read-only, so all scratch files go to /tmp. */}}
{{- define "cfaas.podBasics" -}}
securityContext: {{ toJson .Values.podSecurityContext }}
enableServiceLinks: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
volumes:
  - {name: tmp, emptyDir: {sizeLimit: {{ .Values.tmpSize | quote }}}}
{{- with .Values.privateCA.configMap }}
  - name: private-ca
    configMap:
      name: {{ . | quote }}
      items: [{key: {{ $.Values.privateCA.key | quote }}, path: ca.crt}]
{{- /* Each library reads one file of authorities, so it must hold the public ones too. */}}
initContainers:
  - name: certificates
    image: {{ include "cfaas.image" $ | quote }}
    {{- include "cfaas.containerBasics" $ | nindent 4 }}
      - {name: private-ca, mountPath: /private-ca, readOnly: true}
    command: [sh, -c, "cat /etc/ssl/certs/ca-certificates.crt /private-ca/ca.crt > /tmp/certificates.pem"]
    resources:
      requests: {cpu: 10m, memory: 32Mi}
      limits: {memory: 32Mi}
{{- end }}
{{- end }}

{{- define "cfaas.containerBasics" -}}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext: {{ toJson .Values.securityContext }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
{{- end }}

{{/* The most that one cluster opens: each replica and each fit has a pool. */}}
{{- define "cfaas.connections" -}}
{{- $pools := add .Values.gateways.maxReplicas .Values.estimators.maxReplicas .Values.fits.max -}}
{{ mul $pools (add .Values.database.poolSize .Values.database.poolOverflow) }}
{{- end }}

{{/* Values that a cluster would accept, and then wait on for ever or be unsafe with. */}}
{{- define "cfaas.check" -}}
{{- $gpus := 0 }}{{ $widest := 0 }}{{ $pods := 0 }}{{ $cpus := 0 }}{{ $standing := 0 -}}
{{- range $name, $group := .Values.workerGroups }}{{ if $group.enabled -}}
  {{- if gt (int $group.minReplicas) (int $group.maxReplicas) -}}
    {{- fail (printf "workerGroups.%s.minReplicas is above its maxReplicas." $name) -}}
  {{- end -}}
  {{- $most := ternary $group.maxReplicas $group.minReplicas $.Values.autoscaling.enabled -}}
  {{- if $group.gpus -}}
    {{- $gpus = add $gpus (mul $most $group.gpus) -}}
  {{- else -}}
    {{- $pods = add $pods $most }}{{ $cpus = add $cpus (mul $most $group.cpus) -}}
    {{- $widest = max $widest $group.cpus }}{{ $standing = add $standing $group.minReplicas -}}
  {{- end -}}
{{- end }}{{ end -}}
{{- $gateways := .Values.gateways }}{{ $estimators := .Values.estimators -}}
{{- range $name, $part := dict "gateways" $gateways "estimators" $estimators -}}
  {{- if gt (int $part.minReplicas) (int $part.maxReplicas) -}}
    {{- fail (printf "%s.minReplicas is above its maxReplicas." $name) -}}
  {{- end -}}
{{- end -}}
{{- $each := ternary 0 $estimators.cpus (gt (float64 $estimators.gpus) 0.0) -}}
{{- $needed := addf (mulf $gateways.minReplicas $gateways.cpus) (mulf $estimators.minReplicas $each) .Values.fits.cpus -}}
{{- if or (lt (float64 $cpus) $needed) (lt (float64 $widest) (maxf $gateways.cpus $each .Values.fits.cpus)) -}}
  {{- fail (printf "The worker groups have too few CPUs. Gateways, Estimators and one fit need %v." $needed) -}}
{{- end -}}
{{- if and $gateways.maxPerPod (lt (mul $pods $gateways.maxPerPod) (int64 $gateways.minReplicas)) -}}
  {{- fail "There are too few worker pods for gateways.minReplicas at gateways.maxPerPod." -}}
{{- end -}}
{{- if and $estimators.gpus (lt (mulf $gpus (floor (divf 1 $estimators.gpus))) (float64 $estimators.minReplicas)) -}}
  {{- fail "estimators.gpus asks for more GPUs than the enabled worker groups have." -}}
{{- end -}}
{{- if and .Values.disruptionBudget.enabled (le (int64 $standing) (int64 .Values.disruptionBudget.minAvailable)) -}}
  {{- fail "disruptionBudget.minAvailable would block every drain. Lower it, or add worker pods." -}}
{{- end -}}
{{- if and .Values.trustedProxies (not (and .Values.networkPolicy.enabled .Values.networkPolicy.clients)) -}}
  {{- fail "Ray's proxy passes X-Forwarded-For on unchecked, so a direct caller could claim any address. With trustedProxies, limit networkPolicy.clients to your ingress." -}}
{{- end -}}
{{- end }}
