"""The counters behind the alerts, as Prometheus would scrape them from a new process."""

import os
import re
import subprocess
import sys
from contextlib import suppress

import httpx
from prometheus_client.parser import text_string_to_metric_families

from cfaas.telemetry.metrics import JOB_ENDINGS
from tests.support.api import eventually
from tests.support.chart import CHART, ROOT
from tests.support.programs import free_port, running

REPLICA = """
import sys
from pathlib import Path
from cfaas import telemetry

telemetry.configure("gateway", Path(sys.argv[1]))
input()
for method, status, seconds in [
    ("POST", 200, 0.2), ("POST", 200, 0.3), ("POST", 503, 0), ("POST", 429, 9), ("GET", 500, 9)
]:
    request = {"http.request.method": method, "http.route": "/v1/counterfactuals"}
    telemetry.replied(request | {"http.response.status_code": status}, seconds)
telemetry.attempted({"kind": "fit", "ending": "failed"}, 1)
input()
"""


def test_every_counter_in_an_alert_starts_at_zero(tmp_path):
    alerts = (CHART / "monitoring" / "alerts.yaml").read_text()
    counters = set(re.findall(r"(?:rate|increase)\((?!haproxy_)(\w+)", alerts))
    port = free_port()

    def scrape():
        with suppress(httpx.TransportError):
            text = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
            return {
                (sample.name, label): sample.value
                for family in text_string_to_metric_families(text)
                for sample in family.samples
                for key, label in sample.labels.items()
                if sample.name in counters and key in ("result", "degraded", "ending")
            }

    settings = {"OTEL_METRICS_EXPORTER": "prometheus", "OTEL_METRIC_EXPORT_INTERVAL": "50"}
    environment = os.environ | settings | {"OTEL_EXPORTER_PROMETHEUS_PORT": str(port)}
    command = [sys.executable, "-c", REPLICA, tmp_path]
    with running(command, tmp_path / "log", env=environment, stdin=subprocess.PIPE) as replica:
        first = eventually(scrape, pause=0.2)
        assert {name for name, _ in first} == counters
        assert set(first.values()) == {0}
        os.write(replica.stdin.fileno(), b"\n")
        counted = [("cfaas_questions_total", result) for result in ("timely", "late", "failed")]
        counted.append(("cfaas_job_attempts_total", "failed"))
        assert set(counted) <= set(first)
        eventually(lambda: scrape() == first | dict.fromkeys(counted, 1), 30, pause=0.1)


def test_every_ending_of_a_job_is_listed():
    runner = (ROOT / "services" / "cfaas" / "runtime" / "jobs.py").read_text()
    assert set(re.findall(r'return "(\w+)"', runner)) == set(JOB_ENDINGS)
