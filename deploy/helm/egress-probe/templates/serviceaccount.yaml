{{- if .Values.serviceAccount.create }}
{{- $annotations := deepCopy (.Values.serviceAccount.annotations | default dict) }}
{{- with .Values.irsa.roleArn }}
  {{- $_ := set $annotations "eks.amazonaws.com/role-arn" . }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "egress-probe.serviceAccountName" . | quote }}
  namespace: {{ include "egress-probe.namespace" . | quote }}
  labels:
    {{- include "egress-probe.labels" . | nindent 4 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- else if .Values.irsa.roleArn }}
{{- fail "irsa.roleArn needs serviceAccount.create. With your own service account, annotate it and set config.identity.irsa instead" }}
{{- else if and .Values.rbac.create (not .Values.serviceAccount.name) }}
{{- fail "the agents' rights would go to the namespace's default service account: set serviceAccount.name, or rbac.create=false" }}
{{- end }}
