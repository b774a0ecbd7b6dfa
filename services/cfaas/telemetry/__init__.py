"""Traces, metrics and logs through OpenTelemetry. With no exporter they cost almost nothing."""

from cfaas.telemetry import metrics
from cfaas.telemetry.export import configure, exporters, flush
from cfaas.telemetry.outcomes import answered, refused
from cfaas.telemetry.spans import job, request, stage, trace_id, traceparent

__all__ = [
    "answered",
    "configure",
    "exporters",
    "flush",
    "job",
    "metrics",
    "refused",
    "request",
    "stage",
    "trace_id",
    "traceparent",
]
