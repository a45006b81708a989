{{- /* Helm keeps these objects: deleting a pool takes the addresses away from its Services. */}}
{{- define "hailer.poolMetadata" -}}
name: {{ (last .).name | quote }}
namespace: {{ (first .).Release.Namespace }}
labels: {{- include "hailer.labels" (first .) | nindent 2 }}
annotations:
  helm.sh/resource-policy: keep
{{- end }}

{{- range $pool := .Values.pools }}
---
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata: {{- include "hailer.poolMetadata" (list $ $pool) | nindent 2 }}
spec: {{- omit $pool "name" "advertise" | toYaml | nindent 2 }}
{{- range $protocol := hasKey $pool "advertise" | ternary $pool.advertise (list "l2") }}
---
apiVersion: metallb.io/v1beta1
kind: {{ upper $protocol }}Advertisement
metadata: {{- include "hailer.poolMetadata" (list $ $pool) | nindent 2 }}
spec:
  ipAddressPools: [{{ $pool.name | quote }}]
{{- end }}
{{- end }}
