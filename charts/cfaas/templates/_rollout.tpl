{{/*
KubeRay starts a new cluster when the hash of a cluster's spec changes. These two digests, as pod
annotations, bring into that hash what it would miss.
*/}}

{{/*
KubeRay leaves out a group's counts and tolerations, and never applies a change to them. Serve would
restart replicas in place for their resources, and wait for ever if no pod had room for a successor.
*/}}
{{- define "cfaas.placement" -}}
{{- $group := pick .group "minReplicas" "maxReplicas" "tolerations" -}}
{{- $gateways := pick .root.Values.gateways "cpus" "maxPerPod" -}}
{{- $estimators := pick .root.Values.estimators "cpus" "maxPerPod" -}}
{{ list $group $gateways $estimators | toJson | sha256sum | trunc 16 }}
{{- end }}

{{/*
The values of every Secret and ConfigMap that pods read as they start. They share one digest with
the master key, so a weak password cannot be guessed from it. `helm template` sees none of them.
*/}}
{{- define "cfaas.secrets" -}}
{{- $sources := list -}}
{{- range include "cfaas.env" . | fromYamlArray -}}
  {{- with dig "valueFrom" "secretKeyRef" nil . }}{{ $sources = append $sources (list "Secret" .name .key) }}{{ end -}}
  {{- with dig "valueFrom" "configMapKeyRef" nil . }}{{ $sources = append $sources (list "ConfigMap" .name .key) }}{{ end -}}
{{- end -}}
{{- with .Values.gcsFaultTolerance }}{{ if and .enabled .secret }}{{ $sources = append $sources (list "Secret" .secret .key) }}{{ end }}{{ end -}}
{{- with .Values.rayAuth }}{{ if and .enabled .secret }}{{ $sources = append $sources (list "Secret" .secret "auth_token") }}{{ end }}{{ end -}}
{{- with .Values.privateCA }}{{ if .configMap }}{{ $sources = append $sources (list "ConfigMap" .configMap .key) }}{{ end }}{{ end -}}
{{- $found := list -}}
{{- range $sources -}}
  {{- $found = append $found (lookup "v1" (first .) $.Release.Namespace (index . 1) | dig "data" (last .) "") -}}
{{- end -}}
{{ toJson $found | sha256sum | trunc 16 }}
{{- end }}
