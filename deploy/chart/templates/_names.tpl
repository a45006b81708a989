{{/* A helper that serves both daemons takes (list $ "controller") or (list $ "speaker"). */}}

{{- define "hailer.name" -}}
{{- .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* 44 characters leave room for the longest suffix of a Service's name. */}}
{{- define "hailer.fullname" -}}
{{- $name := include "hailer.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 44 | trimSuffix "-" }}
{{- end }}

{{- define "hailer.workloadName" -}}
{{- $root := first . }}
{{- $root.Values.plainNames | ternary (last .) (printf "%s-%s" (include "hailer.fullname" $root) (last .)) }}
{{- end }}

{{- define "hailer.serviceAccountName" -}}
{{- $account := (get (first .).Values (last .)).serviceAccount }}
{{- $account.name | default ($account.create | ternary (include "hailer.workloadName" .) "default") }}
{{- end }}

{{- define "hailer.labels" -}}
app.kubernetes.io/name: {{ include "hailer.name" . }}
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/part-of: hailer
{{- end }}

{{- define "hailer.selector" -}}
app.kubernetes.io/name: {{ include "hailer.name" (first .) }}
app.kubernetes.io/instance: {{ (first .).Release.Name }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "hailer.daemonLabels" -}}
{{ include "hailer.labels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Non-empty when the daemon serves its metrics over HTTPS. */}}
{{- define "hailer.metricsTLS" -}}
{{- $tls := (first .).Values.tls }}
{{- if or $tls.metrics (get $tls (printf "%sMetricsTLSSecret" (last .))) }}true{{ end }}
{{- end }}

{{/* MetalLB's port names, so that existing monitors find the right scheme. */}}
{{- define "hailer.metricsPortName" -}}
{{- if include "hailer.metricsTLS" . }}metricshttps{{ else }}monitoring{{ end }}
{{- end }}
