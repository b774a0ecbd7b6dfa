"""What `.ci/lowest` runs: a Gateway's start, and one request through each library that it uses."""

import asyncio
import os
import pkgutil
import socket
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import httpx
from typer.testing import CliRunner

from cfaas import telemetry
from cfaas.api import create_app
from cfaas.cli import app as commands
from cfaas.runtime.service import Service
from cfaas.serving.listening import Address, Listener
from cfaas.settings import Settings
from tests.support import shop
from tests.support.api import ADMIN_KEY, Api, eventually, ok, refused


def import_everything():
    for package in ("cfaas", "cfaas_budget", "cfaas_compute", "cfaas_tenants"):
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            if not module.name.endswith((".__main__", ".migrations.env")):  # These run on import.
                import_module(module.name)
    for protocol in ("grpc", "http"):
        import_module(f"opentelemetry.exporter.otlp.proto.{protocol}.trace_exporter")


def use(url, metrics_url):
    http = httpx.Client(base_url=url, timeout=120, trust_env=False)
    operator = Api(http, ADMIN_KEY)
    assert "/v1/counterfactuals" in operator.get("/openapi.json")["paths"]
    operator.get("/readyz")
    tenant = operator.new_tenant()
    ok(tenant.call("PUT", "/v1/contexts/shop", shop.SPEC))
    draft = ok(tenant.call("POST", "/v1/specs", shop.table(), {"Content-Type": "text/csv"}))
    assert "price" in draft["variables"]
    refused(tenant.post(shop.question()), 409, "no_model")
    assert tenant.get("/v1/audit")["items"]
    listed = CliRunner().invoke(
        commands, ["usage"], env={"CFAAS_URL": url, "CFAAS_KEY": tenant.key}
    )
    assert listed.exit_code == 0, listed.output
    assert CliRunner().invoke(commands, ["serve", "--help"]).exit_code == 0

    def is_counted():
        with suppress(httpx.TransportError):
            return 'code="no_model"' in http.get(metrics_url).text

    eventually(is_counted, 30, pause=0.1)


async def main(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    os.environ["OTEL_METRICS_EXPORTER"] = "prometheus"
    os.environ["OTEL_METRIC_EXPORT_INTERVAL"] = "200"
    os.environ["OTEL_EXPORTER_PROMETHEUS_PORT"] = str(port)
    telemetry.configure("gateway", folder / "metrics")
    service = Service.in_process(Settings(data_dir=folder / "data", admin_key=ADMIN_KEY))
    listener = Listener(create_app(service), Address("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.socket.getsockname()[1]}"
    try:
        await asyncio.to_thread(use, url, f"http://127.0.0.1:{port}/metrics")
    finally:
        await listener.stop()


if __name__ == "__main__":
    import_everything()
    asyncio.run(main(Path(sys.argv[1])))
    print("The application runs on the lowest versions that it allows.")
