import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tools/monitoring"))


@pytest.fixture(scope="session")
def shipped_alerts():
    """By name, from every file in deploy/prometheus."""
    files = (yaml.safe_load(path.read_text()) for path in (ROOT / "deploy/prometheus").glob("*.yaml"))
    rules = (rule for file in files for group in file["groups"] for rule in group["rules"])
    return {rule["alert"]: rule for rule in rules if "alert" in rule}
