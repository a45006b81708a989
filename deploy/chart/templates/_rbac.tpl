{{/* What both daemons need across the cluster. */}}
{{- define "hailer.clusterRules" -}}
- apiGroups: [""]
  resources: [services, nodes]
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- if include "hailer.metricsTLS" . }}
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- end }}
{{- end }}

{{- define "hailer.configurationKinds" -}}
[ipaddresspools, l2advertisements, bgpadvertisements, bgppeers, bfdprofiles, communities]
{{- end }}
