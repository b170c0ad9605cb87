"""The generated files are current, and every alert is documented."""

import re
import subprocess

import pytest
import yaml
from generate import ROOT, RULES, generated_files

# The documented, stable series of the agent that a page may rest on.
PAGING_SERIES = {"egress_probe_up", "egress_probe_cause", "egress_probe_node_info"}


def sections(page, level):
    parts = re.split(rf"^{'#' * level} (.+)\n", page, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def test_generated_files_are_current():
    stale = [str(path) for path, text in generated_files().items() if path.read_text() != text]
    assert not stale, "run tools/monitoring/generate.py"


@pytest.mark.parametrize("name", ["rules.yaml", "watchdog.yaml"])
def test_promtool_accepts(name):
    subprocess.run(["promtool", "check", "rules", RULES.with_name(name)], check=True)


def test_pages_need_only_three_series_and_the_groups_that_run_as_often():
    groups = yaml.safe_load(RULES.read_text())["groups"]
    (interval,) = (group["interval"] for group in groups if "'severity': 'critical'" in str(group))
    paging = [rule for group in groups if group["interval"] == interval for rule in group["rules"]]
    read = set(re.findall(r"[\w:]*egress_probe_[\w:]+", str(paging)))
    assert read - {rule.get("record") for rule in paging} == PAGING_SERIES


def test_every_alert_links_a_complete_runbook(shipped_alerts):
    runbooks = sections((ROOT / "docs/runbooks.md").read_text(), 2)
    assert set(runbooks) == set(shipped_alerts)
    for name, rule in shipped_alerts.items():
        assert set(rule["annotations"]) == {"summary", "description", "runbook_url"}
        assert rule["annotations"]["runbook_url"] == f"docs/runbooks.md#{name.lower()}"
        parts = re.findall(r"^\*\*(\w+)\.\*\*", runbooks[name], re.MULTILINE)
        assert parts == ["Meaning", "Impact", "Diagnosis", "Mitigation"], name


def test_the_manual_lists_every_alert_and_threshold(shipped_alerts):
    page = (ROOT / "docs/alerts.md").read_text()
    assert set(re.findall(r"\[`(\w+)`\]\(runbooks.md#", page)) == set(shipped_alerts)
    values = yaml.safe_load((ROOT / "deploy/helm/egress-probe/values.yaml").read_text())["prometheusRule"]
    for name, default in {**values["thresholds"], "failingShare": values["failingShare"]}.items():
        assert f"`{name}` ({default})" in page
