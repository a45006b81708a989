{{- /* Each daemon's ServiceAccount, bound to the roles in rbac-controller.yaml and rbac-speaker.yaml. */}}
{{- range $name := list "controller" "speaker" }}
{{- $daemon := list $ $name }}
{{- $values := get $.Values $name }}
{{- if and $values.enabled $values.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "hailer.serviceAccountName" $daemon }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "hailer.daemonLabels" $daemon | nindent 4 }}
  {{- with $values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- if and $values.enabled $.Values.rbac.create }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ include "hailer.fullname" $ }}-{{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels: {{- include "hailer.daemonLabels" $daemon | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ include "hailer.fullname" $ }}-{{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "hailer.serviceAccountName" $daemon }}
    namespace: {{ $.Release.Namespace }}
{{- end }}
{{- end }}
{{- end }}
