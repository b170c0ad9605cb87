{{- range $network := include "egress-probe.networks" . | fromJsonArray }}
{{- $agent := dict "root" $ "network" $network }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "egress-probe.agentName" $agent }}
  namespace: {{ include "egress-probe.namespace" $ | quote }}
  labels:
    {{- include "egress-probe.labels" $ | nindent 4 }}
data:
  config.yaml: |
    {{- include "egress-probe.config" $agent | nindent 4 }}
  {{- with ($.Values.caBundle).pem }}
  ca.crt: {{ . | quote }}
  {{- end }}
{{- end }}
