"""One Prometheus endpoint for all the replicas on a node.

Each replica keeps its latest figures in a file, labelled with its own instance id, so counters
stay right when replicas come and go. Whichever replica holds the port serves all the files.
"""

import os
import time
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from threading import Thread

from opentelemetry.exporter.prometheus import PrometheusMetricReader
from prometheus_client import CollectorRegistry, generate_latest

GRACE_SECONDS = 60
"""How long an ended replica's last figures are still served, so that a scrape sees them."""


class NodeEndpoint:
    def __init__(self, folder: Path) -> None:
        self._folder, self._registry = folder, CollectorRegistry()
        self._seconds = float(os.environ.get("OTEL_METRIC_EXPORT_INTERVAL") or 5000) / 1000
        self._address = (
            os.environ.get("OTEL_EXPORTER_PROMETHEUS_HOST") or "127.0.0.1",
            int(os.environ.get("OTEL_EXPORTER_PROMETHEUS_PORT") or 9464),
        )
        self.reader = PrometheusMetricReader(
            disable_target_info=True,
            scope_info_enabled=False,
            resource_attribute_filter={"service.instance.id", "cfaas.role"}.__contains__,
            registry=self._registry,
        )

    def start(self) -> None:
        Thread(target=self._keep_going, name="prometheus", daemon=True).start()

    def _keep_going(self) -> None:
        listening = False
        while True:
            with suppress(OSError):  # A full disk must not end the reports for good.
                self._write()
            listening = listening or self._listen()
            time.sleep(self._seconds)

    def _write(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._folder / f"{os.getpid()}.draft"
        draft.write_bytes(generate_latest(self._registry))
        draft.replace(draft.with_suffix(".prom"))

    def _listen(self) -> bool:
        folder, oldest = self._folder, GRACE_SECONDS + self._seconds

        class Handler(BaseHTTPRequestHandler):
            timeout = 10

            def do_GET(self) -> None:
                body = merged(folder, oldest)
                self.send_response(200)
                self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: object) -> None:
                return None

        try:
            server = _Server(self._address, Handler)
        except OSError:  # Another replica has the port.
            return False
        Thread(target=server.serve_forever, args=[60], name="scrapes", daemon=True).start()
        return True


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True


def merged(folder: Path, oldest_seconds: float) -> bytes:
    """The folder's reports as one, in which each metric has its two header lines just once."""
    samples: dict[bytes, list[bytes]] = defaultdict(list)
    for report in sorted(folder.glob("*.prom")):
        with suppress(FileNotFoundError):
            if time.time() - report.stat().st_mtime > oldest_seconds:
                report.unlink()
            for family in report.read_bytes().split(b"# HELP ")[1:]:
                description, kind, lines = family.split(b"\n", 2)
                samples[b"# HELP %b\n%b\n" % (description, kind)].append(lines)
    return b"".join(header + b"".join(lines) for header, lines in samples.items())
