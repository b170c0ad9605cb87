"""Grafana publishes its schema as TypeScript types, so the compiler checks the JSON as a literal."""

import json
import subprocess
from pathlib import Path

import pytest
from prometheus_server import dashboards, panel_queries

MODULES = Path(__file__).parent / "node_modules"
PLUGINS = {"stat": "Stat", "table": "Table", "timeseries": "TimeSeries", "state-timeline": "StateTimeline"}
# JSON has an enum's strings in place of its members, and Grafana fills in a panel's missing options.
PRELUDE = """
import type { Dashboard } from '@grafana/schema';
type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;
"""


def type_errors(directory, boards, panels):
    lines = [PRELUDE]
    for name in PLUGINS.values():
        module = f"@grafana/schema/dist/esm/raw/composable/{name.lower()}/panelcfg/x/{name}PanelCfg_types.gen"
        lines.append(f"import type {{ Options as {name} }} from '{module}';")
    literals = [("Dashboard", board) for board in boards]
    literals += [(f"Partial<{PLUGINS[panel['type']]}>", panel["options"]) for panel in panels]
    for index, (kind, value) in enumerate(literals):
        lines.append(f"export const value{index}: Json<{kind}> = {json.dumps(value, indent=1)};")
    (directory / "check.ts").write_text("\n".join(lines))
    (directory / "node_modules").symlink_to(MODULES)
    command = [MODULES / ".bin/tsc", "--strict", "--noEmit", "--skipLibCheck", "check.ts"]
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    return done.returncode and done.stdout + done.stderr


def test_dashboards_and_panel_options_fit_the_schema(tmp_path):
    assert not type_errors(tmp_path, dashboards(), [query.panel for query in panel_queries()])


def test_the_check_notices_a_misspelt_key_and_a_wrong_option(tmp_path):
    board = dashboards()[0]
    board["panels"][1]["gridPos"]["widht"] = 1
    errors = type_errors(tmp_path, [board], [{"type": "stat", "options": {"colorMode": "loud"}}])
    assert "widht" in errors
    assert "loud" in errors


@pytest.mark.parametrize("board", dashboards(), ids=lambda board: board["uid"])
def test_a_dashboard_lets_its_reader_choose_the_source_and_jobs(board):
    variables = {variable["name"]: variable for variable in board["templating"]["list"]}
    assert variables["datasource"]["type"] == "datasource"
    assert variables["job"]["multi"]


def test_every_panel_follows_the_conventions():
    for query in panel_queries():
        panel, expr = query.panel, query.target["expr"]
        assert all((panel["title"], panel["description"], panel["fieldConfig"]["defaults"]["unit"]))
        assert panel["datasource"]["uid"] == query.target["datasource"]["uid"] == "${datasource}"
        assert expr.count("rate(") == expr.count("[$__rate_interval]"), query.name
        assert expr.count("{") == expr.count('job=~"$job"'), query.name
