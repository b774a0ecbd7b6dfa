"""What the client, the alerts and the chart rely on in HAProxy, as Ray's own code configures it."""

import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import uvicorn
from prometheus_client.parser import text_string_to_metric_families
from ray.serve._private import haproxy
from ray.serve.config import HTTPOptions

import cfaas
from tests.support.api import eventually
from tests.support.chart import CHART, Rendered
from tests.support.programs import free_ports, running
from tests.support.stand_ins import answering

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Ray has HAProxy only on Linux.")


@pytest.fixture(scope="module")
def ports():
    """Of the proxy and its metrics. The Gateway dies at its first request for /dies."""
    deaths = ["/dies"]

    def gateway(request):
        if request.path in deaths:
            return deaths.clear()
        return request.headers.get_all("X-Forwarded-For", [])

    front, metrics, stats = free_ports(3)
    with tempfile.TemporaryDirectory(dir="/tmp") as home, answering(gateway) as port:
        options = haproxy.HAProxyConfig(
            http_options=HTTPOptions(host="127.0.0.1", port=front),
            metrics_port=metrics,
            stats_port=stats,
            socket_path=f"{home}/admin",
            server_state_base=home,
            server_state_file=f"{home}/state",
            log_target="stderr",
            metrics_enabled=False,
            has_received_routes=True,
            has_received_servers=True,
        )
        servers = [haproxy.ServerConfig("gateway", "127.0.0.1", port)]
        backends = {
            "cfaas": haproxy.BackendConfig("cfaas", "/", servers=servers),
            "none": haproxy.BackendConfig("none", "/none"),
        }
        file = Path(home, "config")
        haproxy.HAProxyApi(options, backends, str(file))._generate_config_file_internal()
        file.write_text(re.sub(r"bind \*?:", "bind 127.0.0.1:", file.read_text()))
        with running([haproxy.get_haproxy_binary(), "-db", "-f", file], Path(home, "log")):
            eventually(lambda: get(front, "/"), 30)
            yield front, metrics


def get(port, path, **headers):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}{path}", headers=headers, trust_env=False)


def counts(port):
    """The counters that the alerts name, over all backends."""
    named = re.findall(r"haproxy_backend_\w+", (CHART / "monitoring" / "alerts.yaml").read_text())
    families = text_string_to_metric_families(get(port, "/metrics?scope=backend").text)
    samples = [sample for family in families for sample in family.samples]
    assert set(named) <= {sample.name for sample in samples}
    return [sum(sample.value for sample in samples if sample.name == name) for name in named]


def test_its_own_errors_are_plain_500s_that_the_client_retries_and_the_alert_counts(ports):
    front, metrics = ports
    *errors, requests = counts(metrics)
    assert errors == [0, 0]
    reply = get(front, "/none")
    assert (reply.status_code, reply.text) == (500, "Internal Server Error")
    with cfaas.Client(f"http://127.0.0.1:{front}", "key") as client:
        assert client.request("GET", "/dies") == []
    eventually(lambda: counts(metrics)[-1] == requests + 3, 30)
    assert counts(metrics)[:2] == [1, 2]  # HAProxy counts a lost reply twice.


def test_it_passes_a_forwarded_address_on_and_adds_none(ports):
    """So the address is the ingress's word, and only the ingress may reach the proxy."""
    assert get(ports[0], "/").json() == []
    assert get(ports[0], "/", **{"X-Forwarded-For": "192.0.2.7"}).json() == ["192.0.2.7"]


def test_serves_uvicorn_believes_no_forwarded_address(monkeypatch):
    monkeypatch.setenv("FORWARDED_ALLOW_IPS", Rendered().environment()["FORWARDED_ALLOW_IPS"])
    assert not uvicorn.Config("unused", log_config=None).forwarded_allow_ips


def test_the_chart_opens_its_metrics_to_prometheus(monkeypatch):
    chart = Rendered()
    port = {"name": "proxy-metrics", "containerPort": haproxy.HAProxyConfig().metrics_port}
    assert port in chart.container()["ports"]
    monkeypatch.setattr(haproxy.auth_utils, "is_token_auth_enabled", lambda: True)
    assert haproxy.haproxy_metrics_auth_required()
    monkeypatch.setenv("RAY_AUTH_SKIP_METRICS", chart.environment()["RAY_AUTH_SKIP_METRICS"])
    assert not haproxy.haproxy_metrics_auth_required()
