"""What the two dashboards show. They read the agents' own series, so they work without the rules."""

from dataclasses import dataclass

from grafana import Json, Panel, Row, dashboard, graph, matrix, override, stat, table, timeline, variable

AGENT = "cluster, job, instance"
RESULT = f"{AGENT}, target, dns_policy"
SCRAPED = 'cluster=~"$cluster", job=~"$job"'
REQUIRED = 'required="true"'
TIMEOUT = 'reason="timeout"'
STATES = [("ok", "green"), ("degraded", "orange"), ("failed", "red")]

NODE_URL = "/d/egress-probe-node?var-node=${__value.text}&${datasource:queryparam}&${__url_time_range}"
NODE_LINK = override("node", {"links": [{"title": "Open this node", "url": NODE_URL}]})
STATUS_COLOUR = override(
    "status",
    {
        "custom.cellOptions": {"type": "color-text"},
        "mappings": [{"type": "value", "options": {text: {"color": colour} for text, colour in STATES}}],
    },
)


@dataclass(frozen=True)
class Selection:
    """The agents that a dashboard's variables select, and the queries that both dashboards make."""

    matchers: str

    def series(self, name: str, *more: str) -> str:
        return f"egress_probe_{name}{{{', '.join((self.matchers, *more))}}}"

    def rate(self, name: str, by: str, *more: str) -> str:
        return f"sum by ({by}) (rate({self.series(name, *more)}[$__rate_interval]))"

    def labelled(self, expr: str) -> str:
        """Gives a value of the whole agent the labels of node_info, and drops unselected agents."""
        return f"{self.series('node_info')} * on ({AGENT}) group_left () max by ({AGENT}) ({expr})"

    def count(self, by: str, expr: str) -> str:
        """Zero when agents report and none matches; no data when none reports."""
        return f"count(group by ({by}) ({expr})) or 0 * count({self.series('node_info')})"

    def state(self, by: str, *more: str) -> str:
        """An index into STATES: the worst in each group."""
        degraded = self.series("cause", 'status="degraded"', *more)
        up = f"min by ({by}) ({self.series('up', *more)})"
        return f"2 * ({up} == bool 0) > 0 or max by ({by}) ({degraded}) or 0 * {up}"

    def latency(self) -> list[Panel]:
        histograms = [
            ("DNS lookup", "dns", "dns_policy", "A whole search walk, as a client makes it."),
            ("TCP connect", "connect", "target", "From the SYN to an open connection."),
            ("TLS handshake", "tls", "target", "A full handshake, never a resumed one."),
        ]
        means, tails = [], []
        for title, phase, by, description in histograms:
            name, legend = f"{phase}_duration_seconds", f"{{{{{by}}}}}"
            mean = f"{self.rate(f'{name}_sum', by)} / {self.rate(f'{name}_count', by)}"
            tail = f"histogram_quantile(0.99, {self.rate(f'{name}_bucket', f'{by}, le')})"
            means.append(graph(f"{title}, mean", description, "s", {legend: mean}))
            tails.append(graph(f"{title}, 99th percentile", description, "s", {legend: tail}))
        return means + tails

    def queries_by_outcome(self, width: int) -> Panel:
        return graph(
            "DNS queries by outcome",
            "Most nxdomain replies are the search walk's, and harmless. Any timeout is a lost packet.",
            "reqps",
            {"{{dns_policy}} {{outcome}}": self.rate("dns_queries_total", "dns_policy, outcome")},
            width=width,
        )

    def certificates(self) -> Panel:
        expiry = self.series("certificate_expiry_timestamp_seconds")
        return table(
            "Certificates",
            "The time left on the certificate that each target last presented.",
            f"sort(min by (target) ({expiry}) - time())",
            ["target"],
            value="expires in",
            unit="s",
        )

    def cost(self) -> list[Panel]:
        cpu = f"rate(process_cpu_seconds_total{{{SCRAPED}}}[$__rate_interval])"
        memory = f"process_resident_memory_bytes{{{SCRAPED}}}"
        return [
            graph(
                "CPU",
                "The busiest agent on each network.",
                "suffix: millicores",
                {"{{network}}": f"1000 * max by (network) ({self.labelled(cpu)})"},
            ),
            graph(
                "Memory",
                "Resident memory of the largest agent on each network.",
                "bytes",
                {"{{network}}": f"max by (network) ({self.labelled(memory)})"},
            ),
            graph(
                "Deferred probes",
                "Probes that the traffic cap held back. They fail nothing, and delay what the agent sees.",
                "ops",
                {"{{kind}}": self.rate("deferred_total", "kind")},
            ),
        ]


def common_variables() -> list[Json]:
    return [
        variable("cluster", "egress_probe_node_info"),
        variable("job", 'egress_probe_node_info{cluster=~"$cluster"}', everything=""),
        variable("network", f"egress_probe_node_info{{{SCRAPED}}}"),
    ]


def fleet_status(fleet: Selection) -> Row:
    required = fleet.series("up", REQUIRED)
    failing = f"{required} == 0"
    degraded = fleet.series("cause", 'status="degraded"')
    faulty = fleet.series("cause", 'cause="agent_fault"')
    cause = fleet.series("cause")
    known = f"last_over_time({fleet.series('node_info')}[1h])"
    return Row(
        "Is anything wrong?",
        [
            stat(
                "Nodes reporting",
                "Nodes with an agent that Prometheus scrapes.",
                f"count(group by (cluster, node) ({fleet.series('node_info')}))",
            ),
            stat(
                "Nodes failing",
                "Nodes on which a required target fails.",
                fleet.count("cluster, node", failing),
                alarm="red",
            ),
            stat(
                "Targets failing",
                "Required targets that fail on any node.",
                fleet.count("target", failing),
                alarm="red",
            ),
            stat(
                "Nodes degraded",
                "Nodes where a client gets through late, by luck or by the wrong road.",
                fleet.count("cluster, node", degraded),
                alarm="orange",
            ),
            stat(
                "Agent faults",
                "Agents that their own set-up or limits keep from judging a target.",
                fleet.count(AGENT, faulty),
                alarm="orange",
            ),
            stat(
                "Agents silent",
                "Agents seen in the last hour that Prometheus now fails to scrape.",
                f"sum(up{{{SCRAPED}}} == bool 0 and on ({AGENT}) {known})",
                alarm="orange",
            ),
            table(
                "Why",
                "Every cause that holds now; empty when all is well. docs/causes.md has the remedies.",
                "sort_desc(count by (cause, status, target, required, dns_policy) "
                f"(group by (cluster, node, cause, status, target, required, dns_policy) ({cause})))",
                ["cause", "status", "target", "required", "dns_policy"],
                value="nodes",
                width=14,
                overrides=[STATUS_COLOUR],
            ),
            matrix(
                "Where: target by zone",
                "The share of each zone's nodes on which the target fails under any policy.",
                f"1 - avg by (target, zone) (min by (cluster, node, target, zone) ({fleet.series('up')}))",
                rows="target",
                columns="zone",
                width=10,
            ),
            table(
                "Nodes to look at",
                "The 50 nodes with the most required targets failing. A name opens the node's dashboard.",
                "sort_desc(topk(50, count by (node, zone, network) "
                f"(group by (node, zone, network, target) ({failing}))))",
                ["node", "zone", "network"],
                value="targets failing",
                width=14,
                overrides=[NODE_LINK],
            ),
            graph(
                "Nodes failing, by zone",
                "Nodes on which a required target fails.",
                "none",
                {"{{zone}}": f"sum by (zone) (1 - min by (cluster, node, zone) ({required}))"},
                width=10,
            ),
            timeline(
                "Targets over time",
                "Each target's worst state on any node.",
                "{{target}}",
                fleet.state("target"),
                STATES,
            ),
        ],
    )


def fleet_comparisons(fleet: Selection) -> Row:
    up = fleet.series("up")
    path = fleet.series("path_info", 'path!="none"')
    global_name = fleet.series("target_info", 'scope="global"')
    paired = f"({fleet.series('target_info')} and on (aws_service) {global_name})"
    by_path = f"{path} * on ({RESULT}) group_left () min by ({RESULT}) ({up})"
    by_scope = f"{paired} * on ({AGENT}, target) group_left () avg by ({AGENT}, target) ({up})"
    return Row(
        "What still works?",
        [
            graph(
                "VPC endpoint against public",
                "The share of results that work, by path. A private path is a VPC endpoint.",
                "percentunit",
                {"{{path}}": f"avg by (path) ({by_path})"},
            ),
            graph(
                "Regional against global",
                "The share of results that work, for services that are probed under both names.",
                "percentunit",
                {"{{aws_service}} {{scope}}": f"avg by (aws_service, scope) ({by_scope})"},
            ),
            graph(
                "Policy against policy",
                "The share of required results that work. If one policy alone drops, suspect its DNS.",
                "percentunit",
                {
                    "{{dns_policy}}, {{network}} network": "avg by (dns_policy, network) "
                    f"({fleet.series('up', REQUIRED)})"
                },
            ),
            table(
                "Paths",
                "Where each target's addresses lead. S3 and DynamoDB stay public behind a gateway endpoint.",
                f"count by (target, dns_policy, path) ({fleet.series('path_info')})",
                ["target", "dns_policy", "path"],
                value="agents",
            ),
            fleet.certificates(),
        ],
    )


def fleet_timeouts(fleet: Selection) -> Row:
    def timeouts(by: str, description: str) -> Panel:
        rate = fleet.rate("failures_total", by, TIMEOUT)
        return graph(f"Time-outs by {by}", description, "ops", {f"{{{{{by}}}}}": rate}, width=12)

    return Row(
        "i/o time-outs",
        [
            timeouts("phase", "Which step timed out: dns, connect, tls or http."),
            timeouts("target", "Optional targets count too."),
            timeouts("zone", "The sum over the zone's nodes, so a larger zone has more."),
            fleet.queries_by_outcome(width=12),
        ],
        collapsed=True,
    )


def overview() -> Json:
    fleet = Selection(f'{SCRAPED}, network=~"$network", zone=~"$zone"')
    versions = table(
        "Versions",
        "More than one row means a rollout under way, or stuck.",
        f"count by (version) ({fleet.series('build_info')})",
        ["version"],
        value="agents",
    )
    refused = graph(
        "Refused configuration",
        "Agents that refused the newest configuration and run the last good one.",
        "none",
        {"agents": f"sum(1 - {fleet.series('config_last_reload_successful')})"},
        width=12,
    )
    return dashboard(
        "egress-probe-fleet",
        "egress-probe / Fleet",
        "Whether nodes reach AWS, and if not, where and why.",
        [*common_variables(), variable("zone", f"egress_probe_node_info{{{SCRAPED}}}")],
        [
            fleet_status(fleet),
            fleet_comparisons(fleet),
            fleet_timeouts(fleet),
            Row("Latency", fleet.latency(), collapsed=True),
            Row("Agents", [*fleet.cost(), versions, refused], collapsed=True),
        ],
    )


def node_status(node: Selection) -> Row:
    return Row(
        "Now",
        [
            table(
                "Why",
                "Every cause that holds now; empty when all is well. docs/causes.md has the remedies.",
                node.series("cause"),
                ["cause", "status", "target", "required", "dns_policy", "network"],
                width=14,
                overrides=[STATUS_COLOUR],
            ),
            table(
                "Agents",
                "Where the node is, and how long each of its agents has run.",
                node.labelled(f"time() - {node.series('start_time_seconds')}"),
                ["network", "zone", "zone_id", "node_pool"],
                value="uptime",
                unit="s",
                width=10,
            ),
            timeline(
                "Results over time",
                "Each target under each policy. A gap means that the agent was away, or could not tell.",
                "{{target}} {{dns_policy}} ({{network}})",
                node.state("target, dns_policy, network"),
                STATES,
            ),
            table(
                "Hosts and paths",
                "The name that each target stands for, and which way its addresses lead.",
                f"{node.series('path_info')} * on ({AGENT}, target) group_left (host) "
                + node.series("target_info"),
                ["target", "host", "dns_policy", "network", "path"],
            ),
            node.certificates(),
        ],
    )


def node_symptoms(node: Selection) -> Row:
    failures = node.rate("failures_total", "target, phase, reason")
    return Row(
        "Symptoms",
        [
            graph(
                "Failures",
                "The raw symptom of each failed attempt. An i/o time-out has the reason timeout.",
                "ops",
                {"{{target}} {{phase}} {{reason}}": f"{failures} > 0"},
                width=12,
            ),
            graph(
                "Results",
                "Every probe is counted once. If all the lines drop, the agent has stopped probing.",
                "ops",
                {"{{status}}": node.rate("results_total", "status")},
                width=12,
            ),
            graph(
                "Unreachable addresses",
                "A VPC endpoint has an address in each zone, and a client's fallback hides a dead one.",
                "none",
                {"{{target}}": "max by (target) (" + node.series("addresses", 'state="unreachable"') + ")"},
                width=12,
            ),
            node.queries_by_outcome(width=12),
        ],
    )


def drill_down() -> Json:
    node = Selection(f'{SCRAPED}, network=~"$network", node=~"$node"')
    return dashboard(
        "egress-probe-node",
        "egress-probe / Node",
        "What one node's agents see.",
        [*common_variables(), variable("node", f"egress_probe_node_info{{{SCRAPED}}}", multi=False)],
        [node_status(node), node_symptoms(node), Row("Latency", node.latency()), Row("Agent", node.cost())],
    )
