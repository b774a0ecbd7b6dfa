"""Traces, metrics and logs through OpenTelemetry. With no exporter they cost almost nothing."""

from cfaas.telemetry import metrics
from cfaas.telemetry.export import configure, exporters, flush
from cfaas.telemetry.spans import job, request, stage, trace_id, traceparent

__all__ = [
    "configure",
    "exporters",
    "flush",
    "job",
    "metrics",
    "request",
    "stage",
    "trace_id",
    "traceparent",
]
