{{- /* `helm test`: one `check` with the agents' settings, which fails if a required target does. */}}
{{- range $network := include "egress-probe.networks" . | fromJsonArray }}
{{- $agent := dict "root" $ "network" $network }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "egress-probe.agentName" $agent }}-test
  namespace: {{ include "egress-probe.namespace" $ | quote }}
  labels:
    {{- /* Another name, or `fleet` and the PodMonitor would take it for an agent. */}}
    {{- merge (dict "app.kubernetes.io/name" "egress-probe-test") (include "egress-probe.labels" $ | fromYaml) ($.Values.podLabels | default dict) | toYaml | nindent 4 }}
  annotations:
    {{- merge (dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation") ($.Values.podAnnotations | default dict) | toYaml | nindent 4 }}
spec:
  restartPolicy: Never
  {{- include "egress-probe.podSpec" $agent | nindent 2 }}
  containers:
    - name: check
      args:
        - check
        - --config=/etc/egress-probe/config.yaml
      {{- include "egress-probe.container" $agent | nindent 6 }}
{{- end }}
