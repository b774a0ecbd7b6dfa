"""One Prometheus endpoint for all the replicas on a node.

Each replica keeps its latest figures in a file, labelled with its own instance id, so counters
stay right when replicas come and go. Whichever replica holds the port serves all the files.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from threading import Thread

from opentelemetry.exporter.prometheus import PrometheusMetricReader
from prometheus_client import CollectorRegistry, Metric, start_http_server, write_to_textfile
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

GRACE_SECONDS = 60
"""How long an ended replica's last figures are still served, so that a scrape sees them."""


class NodeEndpoint:
    def __init__(self, folder: Path) -> None:
        self._folder, self._registry = folder, CollectorRegistry()
        self._seconds = float(os.environ.get("OTEL_METRIC_EXPORT_INTERVAL") or 5000) / 1000
        self._host = os.environ.get("OTEL_EXPORTER_PROMETHEUS_HOST") or "127.0.0.1"
        self._port = int(os.environ.get("OTEL_EXPORTER_PROMETHEUS_PORT") or 9464)
        self.reader = PrometheusMetricReader(
            disable_target_info=True,
            scope_info_enabled=False,
            resource_attribute_filter={"service.instance.id", "cfaas.role"}.__contains__,
            registry=self._registry,
        )

    def start(self) -> None:
        Thread(target=self._keep_going, name="prometheus", daemon=True).start()

    def _keep_going(self) -> None:
        everyone, server = CollectorRegistry(), None
        everyone.register(Reports(self._folder, GRACE_SECONDS + self._seconds))
        while True:
            # The disk may be full for a while, and another replica may have the port.
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                write_to_textfile(str(self._folder / f"{os.getpid()}.prom"), self._registry)
                server = server or start_http_server(self._port, self._host, everyone)
            time.sleep(self._seconds)


class Reports(Collector):
    """A folder's reports as one."""

    def __init__(self, folder: Path, oldest_seconds: float) -> None:
        self._folder, self._oldest_seconds = folder, oldest_seconds

    def collect(self) -> Iterable[Metric]:
        merged: dict[str, Metric] = {}
        for report in sorted(self._folder.glob("*.prom")):
            with suppress(FileNotFoundError):
                if time.time() - report.stat().st_mtime > self._oldest_seconds:
                    report.unlink()
                for family in text_string_to_metric_families(report.read_text()):
                    if (first := merged.setdefault(family.name, family)) is not family:
                        first.samples += family.samples
        return merged.values()
