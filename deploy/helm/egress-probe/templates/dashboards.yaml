{{- if .Values.dashboards.enabled }}
{{- $options := .Values.dashboards }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "egress-probe.fullname" . }}-grafana
  namespace: {{ $options.namespace | default (include "egress-probe.namespace" .) | quote }}
  labels:
    {{- $labels := deepCopy ($options.additionalLabels | default dict) }}
    {{- merge $labels (dict "grafana_dashboard" "1") (include "egress-probe.labels" . | fromYaml) | toYaml | nindent 4 }}
  {{- with $options.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- (.Files.Glob "files/dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
