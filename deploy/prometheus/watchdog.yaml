# The signal for a dead man's switch: see docs/alerts.md. Leave this file out if your
# Prometheus already has an alert named Watchdog, as kube-prometheus-stack does.
groups:
  - name: egress-probe.watchdog
    rules:
      - alert: EgressProbeWatchdog
        expr: vector(1)
        labels:
          severity: none
        annotations:
          summary: Alerts are being delivered.
          description: This alert always fires. A service outside the cluster should page when it stops arriving.
          runbook_url: docs/runbooks.md#egressprobewatchdog
