{{- if .Values.prometheusRule.enabled }}
{{- $options := .Values.prometheusRule }}
{{- $text := .Files.Get "files/rules.yaml.in" }}
{{- range $name, $value := merge (pick $options "failingShare") ($options.thresholds | default dict) }}
  {{- $text = replace (printf "${%s}" $name) (toString $value) $text }}
{{- end }}
{{- with regexFind "\\$\\{\\w+\\}" (replace "${runbookUrl}" "" $text) }}
  {{- fail (printf "prometheusRule: %s needs a value; to drop an alert, list it in disabledAlerts" (trimAll "${}" .)) }}
{{- end }}
{{- $disabled := $options.disabledAlerts | default list }}
{{- range $disabled }}
  {{- if not (contains (printf "- alert: %s\n" .) $text) }}
    {{- fail (printf "prometheusRule.disabledAlerts: no alert is named %q; docs/alerts.md lists them" .) }}
  {{- end }}
{{- end }}
{{- $groups := list }}
{{- range $group := (fromYaml $text).groups }}
  {{- $rules := list }}
  {{- range $rule := $group.rules }}
    {{- if $rule.alert }}
      {{- $url := replace "${runbookUrl}" ($options.runbookUrl | default "docs/runbooks.md") $rule.annotations.runbook_url }}
      {{- $_ := set $rule.annotations "runbook_url" $url }}
      {{- $_ := set $rule "labels" (merge $rule.labels ($options.alertLabels | default dict)) }}
    {{- end }}
    {{- if not (has $rule.alert $disabled) }}
      {{- $rules = append $rules $rule }}
    {{- end }}
  {{- end }}
  {{- if $rules }}
    {{- $groups = append $groups (set $group "rules" $rules) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "egress-probe.fullname" . }}
  namespace: {{ $options.namespace | default (include "egress-probe.namespace" .) | quote }}
  labels:
    {{- merge (deepCopy ($options.additionalLabels | default dict)) (include "egress-probe.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
