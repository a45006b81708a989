{{- /* Helm keeps these objects: deleting a pool takes the addresses away from its Services. */}}
{{- define "hailer.poolMetadata" -}}
name: {{ (last .).name | quote }}
namespace: {{ (first .).Release.Namespace }}
labels: {{- include "hailer.labels" (first .) | nindent 2 }}
  app.kubernetes.io/managed-by: Helm
annotations:
  helm.sh/resource-policy: keep
  {{- if not ((first .).Capabilities.APIVersions.Has "metallb.io/v1beta1/IPAddressPool") }}
  {{- /* The CRDs come with this install, so a hook makes the object, marked for the first upgrade to adopt. */}}
  helm.sh/hook: post-install
  # The default policy deletes the object before each run of the hook.
  helm.sh/hook-delete-policy: hook-failed
  meta.helm.sh/release-name: {{ (first .).Release.Name }}
  meta.helm.sh/release-namespace: {{ (first .).Release.Namespace }}
  {{- end }}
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
