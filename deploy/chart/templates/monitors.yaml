{{- range $name := list "controller" "speaker" }}
{{- $daemon := list $ $name }}
{{- $objectName := printf "%s-%s" (include "hailer.fullname" $) $name }}
{{- $podMonitor := $.Values.prometheus.podMonitor }}
{{- $serviceMonitor := $.Values.prometheus.serviceMonitor }}
{{- $enabled := (get $.Values $name).enabled }}

{{- if and $enabled $podMonitor.enabled }}
{{- if include "hailer.metricsTLS" $daemon }}
{{- fail "A PodMonitor cannot send Prometheus's own token, which metrics over HTTPS ask for. Enable prometheus.serviceMonitor instead." }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "hailer.monitoringMetadata" (list $ $objectName $podMonitor) | nindent 2 }}
spec:
  jobLabel: {{ $podMonitor.jobLabel | quote }}
  selector:
    matchLabels: {{- include "hailer.selector" $daemon | nindent 6 }}
  podMetricsEndpoints:
    - {{- include "hailer.scrapeEndpoint" (list $ $podMonitor $name) | nindent 6 }}
{{- end }}

{{- if and $enabled $serviceMonitor.enabled }}
{{- $port := include "hailer.metricsPortName" $daemon }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $objectName }}-metrics
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "hailer.daemonLabels" $daemon | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "hailer.selector" $daemon | nindent 4 }}
  ports:
    - { name: {{ $port }}, port: {{ $.Values.prometheus.metricsPort }}, targetPort: {{ $port }} }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "hailer.monitoringMetadata" (list $ $objectName (get $serviceMonitor $name)) | nindent 2 }}
spec:
  jobLabel: {{ $serviceMonitor.jobLabel | quote }}
  selector:
    matchLabels: {{- include "hailer.selector" $daemon | nindent 6 }}
  endpoints:
    - {{- include "hailer.scrapeEndpoint" (list $ $serviceMonitor $name) | nindent 6 }}
      {{- if include "hailer.metricsTLS" $daemon }}
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig: {{- toYaml (get $serviceMonitor $name).tlsConfig | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
