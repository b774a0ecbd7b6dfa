import re
import subprocess
from pathlib import Path

import yaml

from tests.support.chart import CHART, ROOT
from tests.support.programs import program

ALERTS = CHART / "monitoring" / "alerts.yaml"


def test_promtool_accepts_the_rules_and_they_fire_when_they_should():
    scenarios = Path(__file__).with_name("alert_scenarios.yaml")
    for arguments in (("check", "rules", ALERTS), ("test", "rules", scenarios)):
        run = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr


def test_each_alert_links_to_a_runbook():
    headings = re.findall("^## (.+)", (ROOT / "docs" / "runbooks.md").read_text(), re.MULTILINE)
    runbooks = {f"docs/runbooks.md#{heading.lower().replace(' ', '-')}" for heading in headings}
    rules = [
        rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]
    ]
    links = {rule["annotations"]["runbook_url"] for rule in rules if "alert" in rule}
    assert links and links <= runbooks
