{{- if .Values.networkpolicies.enabled }}
{{- $controller := list . "controller" }}
# Speakers use the host's network, which no NetworkPolicy governs.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "hailer.fullname" . }}-controller
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hailer.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "hailer.selector" $controller | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ protocol: TCP, port: {{ include "hailer.metricsPortName" $controller }} }]
  egress:
    - ports: [{ protocol: TCP, port: {{ .Values.networkpolicies.apiPort }} }]
{{- if .Values.networkpolicies.defaultDeny }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "hailer.fullname" . }}-default-deny
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hailer.labels" . | nindent 4 }}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
{{- end }}
{{- end }}
