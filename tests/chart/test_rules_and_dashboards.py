"""The chart ships the same rules and dashboards as the plain files, which tests/monitoring exercises."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]


def helm(template, values):
    command = ["helm", "template", "x", ROOT / "deploy/helm/egress-probe", "--values=-"]
    command.append(f"--show-only=templates/{template}.yaml")
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, check=False)


def rendered(template, values):
    done = helm(template, values)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)


def rules(**options):
    return rendered("prometheusrule", {"prometheusRule": {"enabled": True, **options}})["spec"]


def alerts(spec):
    return {rule["alert"]: rule for group in spec["groups"] for rule in group["rules"] if "alert" in rule}


def test_the_default_rules_are_the_plain_file():
    assert rules() == yaml.safe_load((ROOT / "deploy/prometheus/rules.yaml").read_text())


@pytest.mark.parametrize(("share", "pages"), [(0.05, 1), (0.2, 1), (0.5, 0), ("0.5", 0)])
def test_the_share_decides_whether_two_nodes_of_ten_page(tmp_path, share, pages):
    series = {}
    for node in range(10):
        agent = f'node="n{node}",zone="a",network="pod"'
        series[f"egress_probe_node_info{{{agent}}}"] = 1
        series[f'egress_probe_up{{{agent},target="sts",required="true"}}'] = int(node >= 2)
    case = {
        "input_series": [{"series": name, "values": f"{value}x6"} for name, value in series.items()],
        "interval": "1m",
        "promql_expr_test": [
            {
                "expr": 'count(ALERTS{severity="critical"}) or vector(0)',
                "eval_time": "6m",
                "exp_samples": [{"labels": "{}", "value": pages}],
            }
        ],
    }
    (tmp_path / "rules.yaml").write_text(json.dumps(rules(failingShare=share)))
    (tmp_path / "test.yaml").write_text(json.dumps({"rule_files": ["rules.yaml"], "tests": [case]}))
    subprocess.run(["promtool", "test", "rules", "test.yaml"], cwd=tmp_path, check=True)


def test_alerts_take_thresholds_labels_and_a_runbook_address():
    spec = rules(
        thresholds={"dnsSeconds": 2.5},
        alertLabels={"team": "platform", "severity": "info"},
        runbookUrl="https://wiki.example/runbooks?a=1&b=2",
    )
    slow = alerts(spec)["EgressProbeDnsSlow"]
    assert slow["expr"].endswith("> 2.5\n")
    assert slow["labels"] == {"severity": "warning", "team": "platform"}
    assert slow["annotations"]["runbook_url"] == "https://wiki.example/runbooks?a=1&b=2#egressprobednsslow"


def test_disabled_alerts_are_dropped_and_leave_no_empty_group():
    disabled = {"EgressProbeDnsSlow", "EgressProbeConnectSlow", "EgressProbeTlsSlow"}
    spec = rules(disabledAlerts=sorted(disabled))
    assert set(alerts(spec)) == set(alerts(rules())) - disabled
    assert all(group["rules"] for group in spec["groups"])


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"disabledAlerts": ["EgressProbeSlow"]}, "EgressProbeSlow"),
        ({"thresholds": {"tlsSeconds": None}}, "tlsSeconds"),
        ({"failingShare": 20}, "failingShare"),
    ],
)
def test_bad_rule_values_are_refused_by_name(options, named):
    done = helm("prometheusrule", {"prometheusRule": {"enabled": True, **options}})
    assert done.returncode != 0
    assert named in done.stderr


def test_the_config_map_holds_both_dashboards_for_the_sidecar():
    options = {"enabled": True, "namespace": "grafana", "additionalLabels": {"team": "platform"}}
    config_map = rendered("dashboards", {"dashboards": options})
    assert config_map["metadata"]["namespace"] == "grafana"
    assert config_map["metadata"]["labels"].items() >= {("grafana_dashboard", "1"), ("team", "platform")}
    plain = {path.name: json.loads(path.read_text()) for path in (ROOT / "dashboards").glob("*.json")}
    assert len(plain) == 2
    assert {name: json.loads(text) for name, text in config_map["data"].items()} == plain
