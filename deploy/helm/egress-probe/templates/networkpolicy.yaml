{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "egress-probe.fullname" . }}
  namespace: {{ include "egress-probe.namespace" . | quote }}
  labels:
    {{- include "egress-probe.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
    matchExpressions:
      - key: app.kubernetes.io/name
        operator: In
        values: [egress-probe, egress-probe-test]
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: 9731
          protocol: TCP
      {{- with .Values.networkPolicy.ingressFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    {{- .Values.networkPolicy.egress | default list | toYaml | nindent 4 }}
{{- end }}
