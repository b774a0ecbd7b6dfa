"""Where a process's telemetry goes, from the standard `OTEL_*` variables. By default, nowhere."""

import os
import socket
from functools import cache
from importlib.metadata import entry_points, version
from pathlib import Path
from threading import Thread
from typing import Any

from opentelemetry import metrics, trace

from cfaas.errors import InvalidInput
from cfaas.telemetry.logs import log_as_json
from cfaas.telemetry.metrics import start_at_zero

FLUSH_SECONDS = 1
_KNOWN = {"traces": ("otlp", "console"), "metrics": ("otlp", "console", "prometheus")}
_OTLP = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}


def exporters(signal: str) -> list[str]:
    """The entry-point names of a signal's exporters. An OTLP endpoint alone turns OTLP on."""
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return []
    variable = f"OTEL_{signal.upper()}_EXPORTER"
    listed = os.environ.get(variable) or ("otlp" if _otlp_setting(signal, "ENDPOINT") else "none")
    names = [name for part in listed.lower().split(",") if (name := part.strip()) != "none"]
    if unknown := [name for name in names if name not in _KNOWN[signal]]:
        raise InvalidInput(f"{variable} names '{unknown[0]}'. Use {', '.join(_KNOWN[signal])}.")
    protocol = _otlp_setting(signal, "PROTOCOL") or "http/protobuf"
    if "otlp" in names and protocol not in _OTLP:
        raise InvalidInput(f"The OTLP protocol is '{protocol}'. Use {' or '.join(_OTLP)}.")
    return [_OTLP[protocol] if name == "otlp" else name for name in names]


@cache
def configure(role: str, reports: Path | None = None) -> None:
    """Start this process's exporters. It has metrics if given its node's folder for `reports`."""
    log_as_json()
    if (names := exporters("traces")) and not _providers("traces"):
        _export_traces(role, names)
    if reports and (names := exporters("metrics")):
        _export_metrics(role, names, reports)


def flush() -> None:
    """Send what is waiting, but wait only a moment for a collector that may be dead."""
    threads = [
        Thread(target=provider.force_flush, daemon=True)
        for provider in _providers("traces", "metrics")
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(FLUSH_SECONDS / len(threads))


def _providers(*signals: str) -> list[Any]:
    known = {"traces": trace.get_tracer_provider(), "metrics": metrics.get_meter_provider()}
    return [known[signal] for signal in signals if hasattr(known[signal], "force_flush")]


def _export_traces(role: str, names: list[str]) -> None:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=_resource(role), shutdown_on_exit=False)
    for name in names:
        provider.add_span_processor(BatchSpanProcessor(_exporter("traces", name)))
    trace.set_tracer_provider(provider)


def _export_metrics(role: str, names: list[str], reports: Path) -> None:
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader

    from cfaas.telemetry.scraping import NodeEndpoint

    endpoint = NodeEndpoint(reports) if "prometheus" in names else None
    readers: list[MetricReader] = [endpoint.reader] if endpoint else []
    for name in set(names) - {"prometheus"}:
        readers.append(PeriodicExportingMetricReader(_exporter("metrics", name)))
    metrics.set_meter_provider(MeterProvider(readers, _resource(role), shutdown_on_exit=False))
    start_at_zero()
    if endpoint:
        endpoint.start()


def _resource(role: str) -> Any:
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource

    ours = Resource.create({"service.name": "cfaas", "service.version": version("cfaas")})
    # Last, because replicas that shared an instance id would overwrite each other's counts.
    own = {"cfaas.role": role, "service.instance.id": f"{socket.gethostname()}/{os.getpid()}"}
    return ours.merge(OTELResourceDetector().detect()).merge(Resource(own))


def _exporter(signal: str, name: str) -> Any:
    return entry_points(group=f"opentelemetry_{signal}_exporter")[name].load()()


def _otlp_setting(signal: str, name: str) -> str | None:
    specific = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{name}")
    return specific or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")
