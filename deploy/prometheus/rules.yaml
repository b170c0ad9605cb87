# Alerts for egress-probe. docs/alerts.md explains them; docs/runbooks.md says what to do.
groups:
  # These rules run in order, and each reads what those above it have just written.
  - name: egress-probe.outages
    interval: 15s
    rules:
      # One series a node. It outlives a restart of the agent, and keeps the zone that a
      # restarted agent could not read.
      - record: node:egress_probe_node:info
        expr: |
          group by (cluster, namespace, node, zone, node_pool) (
            topk by (cluster, namespace, node) (1,
              timestamp(egress_probe_node_info{zone!="unknown"})
              or on (cluster, namespace, node) node:egress_probe_node:info
              or on (cluster, namespace, node) egress_probe_node_info
            )
          )
          and on (cluster, namespace, node) last_over_time(egress_probe_node_info[5m])

      # 0 if the target fails under any policy, from either network.
      - record: node_target:egress_probe_required_up:min
        expr: min by (cluster, namespace, node, target) (egress_probe_up{required="true"})

      # What opens a page: a node over three minutes old that has failed for 75 s on end.
      # The durations fall between evaluations, so that jitter cannot change the count.
      - record: node_target:egress_probe_failing:info
        labels:
          stage: sustained
        expr: |
          (
            node_target:egress_probe_required_up:min == 0
            and max_over_time(node_target:egress_probe_required_up:min[80s]) == 0
            and last_over_time(node_target:egress_probe_required_up:min[2m] offset 70s) == 0
            and on (cluster, namespace, node) last_over_time(egress_probe_node_info[10m] offset 3m)
          )
          + on (cluster, namespace, node) group_left (zone, node_pool) node:egress_probe_node:info

      # What keeps it open: a failure in the last two minutes, or as the last word of an
      # agent that has been away for less than five.
      - record: node_target:egress_probe_failing:info
        labels:
          stage: recent
        expr: |
          (
            (
              min_over_time(node_target:egress_probe_required_up:min[2m]) == 0
              or last_over_time(node_target:egress_probe_required_up:min[5m]) == 0
            )
            and on (cluster, namespace, node) last_over_time(egress_probe_node_info[10m] offset 3m)
          )
          + on (cluster, namespace, node) group_left (zone, node_pool) node:egress_probe_node:info

      # The share of the cluster, of each zone and of each node pool on which a target
      # fails, where that is two nodes or more.
      - record: target:egress_probe_failing:ratio
        expr: |
          (count by (cluster, namespace, stage, target) (node_target:egress_probe_failing:info) >= 2)
            / on (cluster, namespace) group_left ()
            count by (cluster, namespace) (node:egress_probe_node:info)
          or
          (count by (cluster, namespace, stage, target, zone) (node_target:egress_probe_failing:info) >= 2)
            / on (cluster, namespace, zone) group_left ()
            count by (cluster, namespace, zone) (node:egress_probe_node:info{zone!~"|unknown"})
          or
          (count by (cluster, namespace, stage, target, node_pool) (node_target:egress_probe_failing:info) >= 2)
            / on (cluster, namespace, node_pool) group_left ()
            count by (cluster, namespace, node_pool) (node:egress_probe_node:info{node_pool!~"|unknown"})

      # Half of what opens a page keeps it open, so that it cannot flap at the threshold.
      - record: target:egress_probe_failing:over_threshold
        expr: |
          target:egress_probe_failing:ratio{stage="sustained", node_pool=""} >= 0.2
          or target:egress_probe_failing:ratio{stage="recent", node_pool=""} >= 0.2 / 2
          or target:egress_probe_failing:ratio{stage="sustained", node_pool!=""} >= 1
          or target:egress_probe_failing:ratio{stage="recent", node_pool!=""} >= 1 / 2

      # Where the outage is. Nodes that have only just begun to fail count here: an outage
      # of the whole cluster reaches some zone first.
      - record: zone:egress_probe_affected_nodes:count
        expr: |
          count by (cluster, namespace, zone) (
            node:egress_probe_node:info
            and on (cluster, namespace, node) (
              node_target:egress_probe_required_up:min == 0
              and on (cluster, namespace, target) target:egress_probe_failing:over_threshold
            )
            and on (cluster, namespace, node) last_over_time(egress_probe_node_info[10m] offset 2m)
          )

      # A zone that has four in five of those nodes, while the rest of the cluster is under
      # the threshold. Where there is no rest, the division gives NaN, which passes `unless`.
      - record: zone:egress_probe_affected_nodes:confined
        expr: |
          zone:egress_probe_affected_nodes:count{zone!~"|unknown"}
            >= on (cluster, namespace) group_left ()
            0.8 * sum by (cluster, namespace) (zone:egress_probe_affected_nodes:count)
          unless
          (
            sum by (cluster, namespace) (zone:egress_probe_affected_nodes:count)
            - on (cluster, namespace) group_right () zone:egress_probe_affected_nodes:count
          ) / (
            count by (cluster, namespace) (node:egress_probe_node:info)
            - on (cluster, namespace) group_right ()
            count by (cluster, namespace, zone) (node:egress_probe_node:info)
          ) >= 0.2

      # The page: one series at most, with a zone or without. It reads its own last value,
      # so the scope that it opened with lasts to the end. The first clause that holds wins:
      # 1. a second zone fails over five minutes into a zone's page, which is a new incident;
      # 2. the open page goes on;
      # 3. a zone's page opens;
      # 4. the cluster's page opens.
      - record: namespace:egress_probe_outage:info
        expr: |
          group by (cluster, namespace) (
            (
              target:egress_probe_failing:over_threshold{stage="sustained", zone!=""}
              unless on (cluster, namespace, zone) namespace:egress_probe_outage:info
              unless on (cluster, namespace, zone)
                last_over_time(target:egress_probe_failing:over_threshold{stage="sustained"}[10m] offset 1m)
            )
            and on (cluster, namespace)
              (namespace:egress_probe_outage:info and namespace:egress_probe_outage:info offset 6m)
          )
          or on (cluster, namespace) (
            namespace:egress_probe_outage:info
            and on (cluster, namespace) target:egress_probe_failing:over_threshold
          )
          or on (cluster, namespace) group by (cluster, namespace, zone) (
            zone:egress_probe_affected_nodes:confined
            and on (cluster, namespace) target:egress_probe_failing:over_threshold{stage="sustained"}
          )
          or on (cluster, namespace)
            group by (cluster, namespace) (target:egress_probe_failing:over_threshold{stage="sustained"})

      # The next two are what a page says.
      - record: target_policy:egress_probe_outage:info
        expr: |
          group by (cluster, namespace, target, dns_policy, network) (egress_probe_up{required="true"} == 0)
          and on (cluster, namespace, target) target:egress_probe_failing:over_threshold

      - record: cause:egress_probe_outage_results:count
        expr: |
          count by (cluster, namespace, cause) (
            egress_probe_cause{required="true", status="failed"} == 1
            and on (cluster, namespace, target) target:egress_probe_failing:over_threshold
          )

      # What changes during an outage is in annotations: a changed label would be a second
      # page. While the page waits to resolve, they repeat what was last seen.
      - alert: EgressProbeZoneOutage
        expr: namespace:egress_probe_outage:info{zone!=""}
        labels:
          severity: critical
        annotations:
          summary: Nodes in {{ $labels.zone }} cannot reach a required target.
          description: &outage-description >-
            {{ $in := printf "{cluster=%q,namespace=%q}" (or $labels.cluster "") (or $labels.namespace "") -}}
            {{ $latest := "(%[1]s%[2]s or on () last_over_time(%[1]s%[2]s[6m]))" -}}
            {{ $results := printf $latest "target_policy:egress_probe_outage:info" $in -}}
            {{ $causes := printf $latest "cause:egress_probe_outage_results:count" $in -}}
            {{ $zones := printf $latest "zone:egress_probe_affected_nodes:count" $in -}}
            Targets:
            {{- range $i, $s := printf "group by (target) %s" $results | query | sortByLabel "target" }}
            {{- if $i }},{{ end }} {{ $s.Labels.target }}{{ end }}.
            DNS policies:
            {{- range $i, $s := printf "group by (dns_policy) %s" $results | query | sortByLabel "dns_policy" }}
            {{- if $i }},{{ end }} {{ $s.Labels.dns_policy }}{{ end }}.
            Networks:
            {{- range $i, $s := printf "group by (network) %s" $results | query | sortByLabel "network" }}
            {{- if $i }},{{ end }} {{ $s.Labels.network }}{{ end }}.
            Causes:
            {{- range $i, $s := printf "sort_desc%s" $causes | query }}
            {{- if $i }},{{ end }} {{ $s.Labels.cause }}{{ else }} undiagnosed{{ end }}.
            Failing nodes:
            {{- range $i, $s := query $zones | sortByLabel "zone" }}
            {{- if $i }},{{ end }} {{ $s.Value }} in {{ $s.Labels.zone }}{{ end }}.
            For evidence and remedies, run `kubectl egress-probe fleet`.
          runbook_url: "docs/runbooks.md#egressprobezoneoutage"

      - alert: EgressProbeClusterOutage
        expr: namespace:egress_probe_outage:info{zone=""}
        labels:
          severity: critical
        annotations:
          summary: Nodes across the cluster cannot reach a required target.
          description: *outage-description
          runbook_url: "docs/runbooks.md#egressprobeclusteroutage"

  - name: egress-probe.targets
    interval: 1m
    rules:
      - alert: EgressProbeNodeFailing
        expr: |
          group by (cluster, namespace, node, zone) (
            node_target:egress_probe_failing:info{stage="recent"}
            and on (cluster, namespace, node, target)
              avg_over_time(node_target:egress_probe_required_up:min[3m]) < 0.5
          )
          unless on (cluster, namespace) namespace:egress_probe_outage:info{zone=""}
          unless on (cluster, namespace, zone) namespace:egress_probe_outage:info
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Node {{ $labels.node }} cannot reach a required target.
          # No query here: it would run once for each failing node.
          description: >-
            A required target has failed on {{ $labels.node }} for five minutes, and no page covers it.
            For the targets, the cause and the remedy, run `kubectl egress-probe fleet`.
          runbook_url: "docs/runbooks.md#egressprobenodefailing"

      - alert: EgressProbeDegraded
        expr: |
          count by (cluster, namespace, target) (
            group by (cluster, namespace, target, node) (
              egress_probe_cause{required="true", status="degraded", cause!~"unexpected_path|dns_answers_differ"} == 1
            )
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Clients reach {{ $labels.target }} late or by luck.
          description: >-
            {{ $labels.target }} is degraded on {{ $value }} node(s). Causes:
            {{- range $i, $s := printf "group by (cause) (egress_probe_cause{cluster=%q,namespace=%q,target=%q,status='degraded'})"
            (or $labels.cluster "") (or $labels.namespace "") $labels.target | query | sortByLabel "cause" }}
            {{- if $i }},{{ end }} {{ $s.Labels.cause }}{{ end }}.
          runbook_url: "docs/runbooks.md#egressprobedegraded"

      - record: target_path:egress_probe_path:count
        expr: count by (cluster, namespace, target, path) (egress_probe_path_info == 1)

      # The second half needs no `expect: private`: a name that had private addresses has
      # a VPC endpoint, or had one.
      - alert: EgressProbeVpcEndpointBypassed
        expr: |
          group by (cluster, namespace, target) (
            egress_probe_cause{cause=~"unexpected_path|dns_answers_differ"} == 1
            unless on (cluster, namespace, node, network, target, dns_policy) egress_probe_path_info{path="private"}
          )
          or
          group by (cluster, namespace, target) (
            target_path:egress_probe_path:count{path=~"public|mixed"}
            and on (cluster, namespace, target) last_over_time(target_path:egress_probe_path:count{path="private"}[6h])
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Traffic to {{ $labels.target }} bypasses its VPC endpoint.
          description: >-
            {{ $labels.target }} takes a public path where a private one is expected, or was seen in the last six hours.
          runbook_url: "docs/runbooks.md#egressprobevpcendpointbypassed"

      - alert: EgressProbeCertificateExpiring
        expr: |
          min by (cluster, namespace, target) (egress_probe_certificate_expiry_timestamp_seconds) - time()
          < 14 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The certificate of {{ $labels.target }} is about to expire.
          description: The certificate of {{ $labels.target }} has {{ $value | humanizeDuration }} left.
          runbook_url: "docs/runbooks.md#egressprobecertificateexpiring"

  - name: egress-probe.timeouts
    interval: 1m
    rules:
      - record: target_phase:egress_probe_timeouts_per_node:rate3m
        expr: |
          sum by (cluster, namespace, target, phase) (rate(egress_probe_failures_total{reason="timeout"}[3m]))
          / on (cluster, namespace) group_left () count by (cluster, namespace) (node:egress_probe_node:info)

      # An optional target may time out for good, as global STS does in a closed VPC: it
      # counts only when its rate has doubled.
      - alert: EgressProbeTimeoutsRising
        expr: |
          60 * avg_over_time(target_phase:egress_probe_timeouts_per_node:rate3m[5m]) > 0.1
          and (
            target_phase:egress_probe_timeouts_per_node:rate3m
              > 2 * avg_over_time(target_phase:egress_probe_timeouts_per_node:rate3m[30m] offset 30m)
            or target_phase:egress_probe_timeouts_per_node:rate3m
              and on (cluster, namespace, target) node_target:egress_probe_required_up:min
          )
          unless on (cluster, namespace, target) target:egress_probe_failing:over_threshold{stage="sustained"}
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Probes of {{ $labels.target }} meet i/o time-outs.
          description: >-
            The average node meets {{ $value | printf "%.2g" }} time-outs a minute
            in the {{ $labels.phase }} phase of {{ $labels.target }}.
          runbook_url: "docs/runbooks.md#egressprobetimeoutsrising"

  # Means, not quantiles: they read a fifth of the series, and a few long stalls move them.
  - name: egress-probe.latency
    interval: 1m
    rules:
      - alert: EgressProbeDnsSlow
        expr: |
          sum by (cluster, namespace, zone, dns_policy) (rate(egress_probe_dns_duration_seconds_sum[5m]))
          / sum by (cluster, namespace, zone, dns_policy) (rate(egress_probe_dns_duration_seconds_count[5m]))
          > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Lookups under {{ $labels.dns_policy }} are slow.
          description: >-
            A lookup under {{ $labels.dns_policy }} takes {{ $value | humanizeDuration }} on average in {{ $labels.zone }}.
          runbook_url: "docs/runbooks.md#egressprobednsslow"

      - alert: EgressProbeConnectSlow
        expr: |
          sum by (cluster, namespace, zone, target) (rate(egress_probe_connect_duration_seconds_sum[5m]))
          / sum by (cluster, namespace, zone, target) (rate(egress_probe_connect_duration_seconds_count[5m]))
          > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Connections to {{ $labels.target }} are slow to open.
          description: >-
            A connection to {{ $labels.target }} takes {{ $value | humanizeDuration }} on average in {{ $labels.zone }}.
          runbook_url: "docs/runbooks.md#egressprobeconnectslow"

      - alert: EgressProbeTlsSlow
        expr: |
          sum by (cluster, namespace, zone, target) (rate(egress_probe_tls_duration_seconds_sum[5m]))
          / sum by (cluster, namespace, zone, target) (rate(egress_probe_tls_duration_seconds_count[5m]))
          > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: TLS handshakes with {{ $labels.target }} are slow.
          description: >-
            A handshake with {{ $labels.target }} takes {{ $value | humanizeDuration }} on average in {{ $labels.zone }}.
          runbook_url: "docs/runbooks.md#egressprobetlsslow"

  - name: egress-probe.agents
    interval: 1m
    rules:
      - alert: EgressProbeAgentFault
        expr: group by (cluster, namespace, node, network) (egress_probe_cause{cause="agent_fault"} == 1)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.node }} cannot probe.
          description: >-
            The {{ $labels.network }}-network agent on {{ $labels.node }} reports agent_fault:
            its own set-up or limits keep it from judging some targets.
          runbook_url: "docs/runbooks.md#egressprobeagentfault"

      - alert: EgressProbeReloadFailed
        expr: count by (cluster, namespace) (egress_probe_config_last_reload_successful == 0)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Agents have refused a new configuration.
          description: >-
            {{ $value }} agent(s) still run the last good configuration, and will not start again with the new one.
          runbook_url: "docs/runbooks.md#egressprobereloadfailed"

      # Which scrape targets are agents, under any job name. A target stays here for as long
      # as Prometheus tries to scrape it.
      - record: instance:egress_probe_agent:info
        expr: |
          group by (cluster, namespace, job, instance, node, network) (egress_probe_node_info)
          or on (cluster, namespace, job, instance)
          (instance:egress_probe_agent:info and on (cluster, namespace, job, instance) up)

      # In turn: no longer scraped; never scraped; scraped, with nothing to say.
      - alert: EgressProbeAgentSilent
        expr: |
          group by (cluster, namespace, node) (
            instance:egress_probe_agent:info and on (cluster, namespace, job, instance) up == 0
            or (
              (up{job=~".*egress-probe.*"} == 0 or up{pod=~".*egress-probe.*"} == 0)
              unless on (cluster, namespace, job, instance) instance:egress_probe_agent:info
            )
            or (
              egress_probe_node_info
              unless on (cluster, namespace, node, network) egress_probe_up
              unless on (cluster, namespace, node, network) egress_probe_cause{cause="agent_fault"}
            )
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An agent has gone silent.
          description: >-
            {{ with $labels.node }}The agent on {{ . }}{{ else }}An agent that was never scraped{{ end }}
            has given no results for five minutes. An outage there would not page.
          runbook_url: "docs/runbooks.md#egressprobeagentsilent"

      # Needs kube-state-metrics. The agent runs on neither Fargate nor Windows.
      - alert: EgressProbeAgentMissing
        expr: |
          group by (cluster, node) (
            kube_node_status_condition{condition="Ready", status="true", node!~"fargate-.*"} == 1
            unless on (cluster, node) kube_node_info{os_image=~"Windows.*"}
            unless on (cluster, node) instance:egress_probe_agent:info
          )
          * on (cluster) group_left (namespace)
          group by (cluster, namespace) (topk by (cluster) (1, count by (cluster, namespace) (egress_probe_node_info)))
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Node {{ $labels.node }} has no agent.
          description: Node {{ $labels.node }} has been Ready for ten minutes, and no agent reports from it.
          runbook_url: "docs/runbooks.md#egressprobeagentmissing"

      - record: namespace:egress_probe_agents:count
        expr: count by (cluster, namespace) (egress_probe_node_info)

      - alert: EgressProbeAbsent
        expr: |
          (last_over_time(namespace:egress_probe_agents:count[1d]) unless namespace:egress_probe_agents:count)
          or on () absent(egress_probe_node_info)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Prometheus sees no egress-probe agent.
          description: No agent has been scraped for ten minutes. No outage would page.
          runbook_url: "docs/runbooks.md#egressprobeabsent"
