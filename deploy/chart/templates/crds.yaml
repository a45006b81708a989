{{- /*
Templates, not a crds/ folder: Helm never upgrades that, and Helm 4 fails on it where MetalLB's CRDs exist.
A CRD that someone else installed is left as it is. Helm deletes none, as every pool would go with it.
*/}}
{{- if .Values.crds.enabled }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $installed := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" $installed }}
{{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $installed }}
{{- if or (not $installed) (and (eq $release $.Release.Name) (eq $namespace $.Release.Namespace)) }}
---
{{ merge $crd (dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
