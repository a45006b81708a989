{{- with .Values.grafanaDashboard }}
{{- if .enabled }}
{{- $name := printf "%s-dashboard" (include "hailer.fullname" $) }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "hailer.monitoringMetadata" (list $ $name (dict "additionalLabels" .labels "annotations" .annotations)) | nindent 2 }}
data:
  hailer.json: {{ $.Files.Get "dashboard.json" | fromJson | toJson | quote }}
{{- end }}
{{- end }}
