"""Traces, metrics and logs through OpenTelemetry. With no exporter they cost almost nothing."""

from cfaas.telemetry import metrics
from cfaas.telemetry.export import configure, exporters, flush
from cfaas.telemetry.outcomes import answered, attempted, refused, replied
from cfaas.telemetry.spans import job, request, stage, trace_id, traceparent

__all__ = [
    "answered",
    "attempted",
    "configure",
    "exporters",
    "flush",
    "job",
    "metrics",
    "refused",
    "replied",
    "request",
    "stage",
    "trace_id",
    "traceparent",
]
