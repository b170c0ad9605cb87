{{- if .Values.podMonitor.enabled }}
{{- $monitor := .Values.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "egress-probe.fullname" . }}
  namespace: {{ $monitor.namespace | default (include "egress-probe.namespace" .) | quote }}
  labels:
    {{- merge (dict) ($monitor.additionalLabels | default dict) (include "egress-probe.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  namespaceSelector:
    matchNames:
      - {{ include "egress-probe.namespace" . | quote }}
  selector:
    matchLabels:
      {{- include "egress-probe.selectorLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ $monitor.interval }}
      {{- with $monitor.scrapeTimeout }}
      scrapeTimeout: {{ . }}
      {{- end }}
      # `up` gets a node label too, and the agent's own stays `node` instead of becoming `exported_node`.
      honorLabels: true
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: node
        {{- with $monitor.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $monitor.metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
