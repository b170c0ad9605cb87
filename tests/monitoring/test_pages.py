"""One incident is one page: each case counts every critical alert that starts on its timeline."""

from dataclasses import replace

import pytest
from timeline import FOREVER, MINUTE, Fault, Node, Timeline, expect, play, restarting, zone

CRITICAL = 'ALERTS{severity="critical", alertstate="firing"}'
CLUSTER = {"alertname": "EgressProbeClusterOutage"}
ZONE_A = {"alertname": "EgressProbeZoneOutage", "zone": "a"}
DOWN = Fault()
START, END = DOWN.start, DOWN.end
# With 25 s for the agent, 15 s each to wait for a scrape and an evaluation, and 10 s of group_wait: 140 s.
HOLD = 75


def everywhere(*faults, **options):
    return [node for name in "abc" for node in zone(name, 3, *faults, **options)]


def only_a(*faults, **options):
    return zone("a", 3, *faults, **options) + zone("b", 3) + zone("c", 3)


def staggered(*faults):
    return [node for name, fault in zip("abc", faults, strict=True) for node in zone(name, 3, fault)]


def assert_pages(directory, timeline, pages, firing_at=()):
    """Each page starts once, and all have resolved by the end."""
    step, length = timeline.step, timeline.length
    kept = {key: value for key, value in timeline.scraper_labels.items() if key != "job"}
    starts = f"count_over_time(({CRITICAL} unless {CRITICAL} offset {step}s)[{length}s:{step}s])"
    checks = [
        expect(
            f"sum without (alertstate, severity) ({starts})",
            length,
            [({**page, **kept}, 1) for page in pages],
        ),
        expect(f"max_over_time(count({CRITICAL})[{length}s:{step}s]) > 1", length, []),
        expect(CRITICAL, length, []),
        *(expect(f"count({CRITICAL})", time, [({}, 1)]) for time in firing_at),
    ]
    play(directory, timeline.series(), step, checks, only_severity="critical")


ONE_PAGE = {
    "the cluster": (CLUSTER, everywhere(DOWN)),
    "one zone": (ZONE_A, only_a(DOWN)),
    "a zone with most of the nodes": (ZONE_A, zone("a", 8, DOWN) + zone("b", 1) + zone("c", 1)),
    "a small zone of a large cluster": (ZONE_A, zone("a", 2, DOWN) + zone("b", 18)),
    "a single-zone cluster": (ZONE_A, zone("a", 3, DOWN)),
    "a node in each zone": (CLUSTER, [Node(name, (DOWN,)) for name in "abc"]),
    "two zones of three": (CLUSTER, zone("a", 3, DOWN) + zone("b", 3, DOWN) + zone("c", 3)),
    "a large zone and the only other node": (CLUSTER, zone("a", 8, DOWN) + zone("b", 1, DOWN)),
    "a zone and a stray node": (ZONE_A, zone("a", 4, DOWN) + zone("b", 1, Fault(0, FOREVER)) + zone("b", 7)),
    "one node group across zones": (CLUSTER, everywhere() + [Node(name, (DOWN,)) for name in "abc"]),
    "a whole node pool under the share": (
        CLUSTER,
        everywhere() * 2 + [Node(name, (DOWN,), pool="system") for name in "ab"],
    ),
    "one policy only": (CLUSTER, everywhere(Fault(policies=("ClusterFirst",)))),
    "zones that are all unknown": (CLUSTER, zone("unknown", 3, DOWN)),
    "causes that alternate": (CLUSTER, everywhere(Fault(causes=("dns_loss", "cluster_dns_unreachable")))),
    "both networks": (ZONE_A, only_a(DOWN, networks=("pod", "host"))),
    "every target and policy": (CLUSTER, everywhere(Fault(targets=("ec2", "sts", "sts-global")))),
    "a second target joins and outlasts the first": (
        CLUSTER,
        everywhere(Fault(end=8 * MINUTE), Fault(7 * MINUTE, targets=("ec2",))),
    ),
    "zones that fail a scrape apart": (CLUSTER, staggered(DOWN, Fault(START + 15), Fault(START + 30))),
    "zones that fail a deep interval apart": (CLUSTER, staggered(DOWN, Fault(START + 60), Fault(START + 60))),
    "a zone that spreads just after its page": (
        ZONE_A,
        staggered(DOWN, Fault(START + 120), Fault(START + 150)),
    ),
    "zones that heal in turn": (
        CLUSTER,
        staggered(Fault(end=7 * MINUTE), Fault(end=8 * MINUTE), Fault(end=780)),
    ),
    "a pause of 90 s": (CLUSTER, everywhere(Fault(end=7 * MINUTE), Fault(7 * MINUTE + 90))),
    "agents that restart in turn": (CLUSTER, restarting(everywhere(DOWN), 7 * MINUTE, 15, 45)),
    "agents that restart as it begins": (CLUSTER, restarting(everywhere(DOWN), START - 60, 30, 30)),
    "agents that are all away for three minutes": (CLUSTER, restarting(everywhere(DOWN), 405, 0, 180)),
    "agents that restart and lose their zone": (
        ZONE_A,
        restarting(zone("a", 2, DOWN, zone_after_restart="unknown"), 7 * MINUTE, 0, 30) + zone("b", 20),
    ),
    "a zone while new nodes elsewhere start badly": (
        ZONE_A,
        only_a(DOWN) + zone("b", 3, Fault(START, START + 120), born=START),
    ),
    "a cluster that doubles during it": (
        ZONE_A,
        zone("a", 2, DOWN) + zone("a", 6) + zone("a", 8, born=7 * MINUTE),
    ),
}


@pytest.mark.parametrize("name", ONE_PAGE)
def test_one_page(tmp_path, name):
    page, nodes = ONE_PAGE[name]
    assert_pages(tmp_path, Timeline(nodes), [page], firing_at=[START + HOLD, END])


NO_PAGE = {
    "health": everywhere(),
    "a blip": everywhere(Fault(end=START + 60)),
    "blips that repeat": everywhere(*(Fault(start, start + 45) for start in range(START, END, 90))),
    "one node": everywhere() + zone("a", 1, DOWN),
    "one node on both networks, for every target": (
        zone("a", 1, Fault(targets=("ec2", "sts")), networks=("pod", "host")) + zone("a", 2)
    ),
    "one node whose agent restarts and loses its zone": (
        restarting(zone("a", 1, DOWN, zone_after_restart="unknown"), 7 * MINUTE, 0, 15) + zone("a", 2)
    ),
    "a one-node zone": zone("a", 1, DOWN) + zone("b", 3) + zone("c", 3),
    "one of two nodes": zone("a", 1, DOWN) + zone("a", 1),
    "one node after another": [Node("a", (Fault(start, start + 120),)) for start in range(START, END, 120)],
    "two nodes with unrelated faults": zone("a", 1, DOWN)
    + zone("a", 1, Fault(targets=("ec2",)))
    + zone("a", 2),
    "two nodes under the share": zone("a", 2, DOWN) + zone("a", 10),
    "a rolling restart": restarting(everywhere(), START, 30, 45),
    "a restart after which first probes fail": restarting(
        everywhere(Fault(START + 90, START + 135)), START, 0, 90
    ),
    "new nodes that fail for two minutes": everywhere() + everywhere(Fault(START, START + 120), born=START),
    "a new pool that fails for two minutes": zone("a", 1)
    + zone("b", 4, Fault(0, START + 120), born=START, pool="x"),
    "nodes that fail as they leave": everywhere() + everywhere(Fault(START), gone=START + 45),
    "zone unknown as if it were a zone": everywhere() + zone("unknown", 2, DOWN, pool="unknown"),
    "an optional target": everywhere(Fault(targets=("sts-global",))),
    "degraded": everywhere(Fault(status="degraded", causes=("address_unreachable",))),
    "agent_fault": everywhere(Fault(status="unknown", causes=("agent_fault",))),
}


@pytest.mark.parametrize("name", NO_PAGE)
def test_no_page(tmp_path, name):
    assert_pages(tmp_path, Timeline(NO_PAGE[name], length=11 * MINUTE), [])


def test_an_install_into_a_broken_cluster_pages_once(tmp_path):
    nodes = [
        node
        for born, name in zip((0, 15, 45), "abc", strict=True)
        for node in zone(name, 3, Fault(0), born=born)
    ]
    assert_pages(tmp_path, Timeline(nodes), [CLUSTER], firing_at=[3 * MINUTE])


def test_a_page_resolves_when_its_nodes_are_deleted(tmp_path):
    assert_pages(tmp_path, Timeline(only_a(Fault(end=FOREVER), gone=END)), [ZONE_A])


def test_a_second_outage_pages_again(tmp_path):
    nodes = zone("a", 2, Fault(end=7 * MINUTE)) + zone("b", 2, Fault(10 * MINUTE, 12 * MINUTE))
    assert_pages(tmp_path, Timeline(nodes), [ZONE_A, {**ZONE_A, "zone": "b"}])


def test_an_old_zone_page_does_not_hide_a_cluster_outage(tmp_path):
    late = Fault(13 * MINUTE, 16 * MINUTE)
    nodes = staggered(replace(late, start=START), late, late)
    assert_pages(tmp_path, Timeline(nodes, length=19 * MINUTE), [ZONE_A, CLUSTER])


def test_an_early_spread_does_not_page_later(tmp_path):
    nodes = staggered(*(Fault(START + delay, 20 * MINUTE) for delay in (0, 120, 180)))
    assert_pages(tmp_path, Timeline(nodes, length=23 * MINUTE), [ZONE_A])


@pytest.mark.parametrize("step", [30, 60])
def test_slower_scrapes_and_evaluations(tmp_path, step):
    nodes = restarting(only_a(DOWN), 8 * MINUTE, 0, MINUTE)
    assert_pages(tmp_path, Timeline(nodes, step=step), [ZONE_A], firing_at=[START + 120])


def test_without_a_namespace(tmp_path):
    assert_pages(tmp_path, Timeline(only_a(DOWN), scraper_labels={"job": "x"}), [ZONE_A])


def test_each_cluster_has_its_own_page_and_words(tmp_path):
    dns = Fault(targets=("ec2", "sts"), policies=("ClusterFirst",), causes=("cluster_dns_unreachable",))
    east = Timeline(everywhere(dns), scraper_labels={"cluster": "east", "namespace": "egress"})
    west = Timeline(only_a(DOWN), scraper_labels={"cluster": "west"})
    advice = " For evidence and remedies, run `kubectl egress-probe fleet`."
    expected = {
        "EgressProbeClusterOutage": {
            "exp_labels": {"severity": "critical", **east.scraper_labels},
            "exp_annotations": {
                "summary": "Nodes across the cluster cannot reach a required target.",
                "description": "Targets: ec2, sts. DNS policies: ClusterFirst. Networks: pod."
                " Causes: cluster_dns_unreachable. Failing nodes: 3 in a, 3 in b, 3 in c." + advice,
                "runbook_url": "docs/runbooks.md#egressprobeclusteroutage",
            },
        },
        "EgressProbeZoneOutage": {
            "exp_labels": {"severity": "critical", "zone": "a", **west.scraper_labels},
            "exp_annotations": {
                "summary": "Nodes in a cannot reach a required target.",
                "description": "Targets: sts. DNS policies: ClusterFirst, Default. Networks: pod."
                " Causes: private_endpoint_blocked. Failing nodes: 3 in a." + advice,
                "runbook_url": "docs/runbooks.md#egressprobezoneoutage",
            },
        },
    }
    # The first notification, and the one that says "resolved".
    alerts = [
        {"eval_time": f"{time}s", "alertname": name, "exp_alerts": [alert]}
        for time in (START + HOLD, END + 90)
        for name, alert in expected.items()
    ]
    play(tmp_path, east.series() | west.series(), 15, alerts=alerts, only_severity="critical")
