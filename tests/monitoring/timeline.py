"""Describes a fleet over time, and plays it to the shipped rules with `promtool test rules`."""

import json
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
RULES = ROOT / "deploy/prometheus/rules.yaml"
MINUTE = 60
FOREVER = 10**9
TARGETS = {"ec2": "true", "sts": "true", "sts-global": "false"}
POLICIES = ("ClusterFirst", "Default")


@dataclass(frozen=True)
class Fault:
    start: int = 5 * MINUTE
    end: int = 10 * MINUTE
    targets: tuple = ("sts",)
    policies: tuple = POLICIES
    status: str = "failed"
    # Each holds for 30 s in turn.
    causes: tuple = ("private_endpoint_blocked",)

    def holds(self, time, target, policy):
        return self.start <= time < self.end and target in self.targets and policy in self.policies


@dataclass(frozen=True)
class Node:
    zone: str
    faults: tuple = ()
    pool: str = "general"
    born: int = 0
    gone: int = FOREVER
    # (start, end) of each absence; the agent comes back as another pod.
    restarts: tuple = ()
    zone_after_restart: str = ""
    networks: tuple = ("pod",)


def zone(name, size, *faults, **options):
    return [Node(name, faults, **options) for _ in range(size)]


def restarting(nodes, first, every, away):
    starts = (first + index * every for index in range(len(nodes)))
    return [
        replace(node, restarts=((start, start + away),)) for node, start in zip(nodes, starts, strict=True)
    ]


def selector(name, labels):
    return name + "{" + ",".join(f"{key}={json.dumps(value)}" for key, value in labels.items()) + "}"


def samples_of(name, node, time):
    """What the node's agents show at one scrape."""
    if not node.born <= time < node.gone or any(start <= time < end for start, end in node.restarts):
        return
    generation = sum(end <= time for _, end in node.restarts)
    for network in node.networks:
        pod = f"{name}-{network}-{generation}"
        scraped = {"pod": pod, "instance": f"{pod}:9731"}
        zone_now = (generation and node.zone_after_restart) or node.zone
        agent = {**scraped, "node": name, "zone": zone_now, "network": network}
        yield "up", scraped, 1
        yield "egress_probe_node_info", {**agent, "node_pool": node.pool}, 1
        for target, required in TARGETS.items():
            for policy in POLICIES:
                result = {**agent, "target": target, "dns_policy": policy, "required": required}
                fault = next((f for f in node.faults if f.holds(time, target, policy)), None)
                if not fault or fault.status != "unknown":
                    yield "egress_probe_up", result, int(not fault or fault.status == "degraded")
                if fault:
                    cause = fault.causes[time // 30 % len(fault.causes)]
                    yield "egress_probe_cause", {**result, "status": fault.status, "cause": cause}, 1


@dataclass
class Timeline:
    nodes: list
    length: int = 16 * MINUTE
    step: int = 15
    scraper_labels: dict = field(default_factory=lambda: {"job": "agents", "namespace": "egress"})

    def series(self):
        times = range(0, self.length + 1, self.step)
        seen = defaultdict(dict)
        for index, node in enumerate(self.nodes):
            for time in times:
                for name, labels, value in samples_of(f"n{index}", node, time):
                    seen[name, tuple(labels.items())][time] = str(value)
        return {
            selector(name, {**dict(labels), **self.scraper_labels}): " ".join(
                values.get(time, "stale" if time - self.step in values else "_") for time in times
            )
            for (name, labels), values in seen.items()
        }


def expect(expr, time, samples):
    """At `time`, `expr` gives exactly these (labels, value) pairs."""
    return {
        "expr": expr,
        "eval_time": f"{time}s",
        "exp_samples": [{"labels": selector("", labels), "value": value} for labels, value in samples],
    }


def play(directory, series, step, checks=(), alerts=(), only_severity=None):
    """Fails with promtool's account of the difference. `only_severity` saves time on other groups."""
    groups = [
        group
        for group in yaml.safe_load(RULES.read_text())["groups"]
        if only_severity in (None, *(rule.get("labels", {}).get("severity") for rule in group["rules"]))
        or all("record" in rule for rule in group["rules"])
    ]
    (directory / "rules.yaml").write_text(json.dumps({"groups": groups}))
    case = {
        "interval": f"{step}s",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": list(checks),
        "alert_rule_test": list(alerts),
    }
    suite = {
        "rule_files": ["rules.yaml"],
        "evaluation_interval": f"{step}s",
        "group_eval_order": [group["name"] for group in groups],
        "tests": [case],
    }
    (directory / "test.yaml").write_text(json.dumps(suite))
    done = subprocess.run(
        ["promtool", "test", "rules", "test.yaml"], cwd=directory, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
