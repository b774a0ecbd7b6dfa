"""How a request or a job ended, on its span and in the metrics."""

from typing import Any

from opentelemetry import trace

from cfaas.telemetry import metrics
from cfaas_tenants import Context, Record


def answered(record: Record, context: Context, reply: dict[str, Any], seconds: float) -> None:
    """`reply` was charged. Its `method`, `anchors` and `warnings` are read if it has them."""
    method = reply.get("method", "none")
    codes = {caution["code"] for caution in reply.get("warnings", ())}
    degraded = method == "direction" or "degraded" in codes
    attributes = {"kind": record.header.kind, "method": method, "degraded": str(degraded).lower()}
    metrics.answer_seconds.record(seconds, attributes)
    metrics.answers.add(1, {"degraded": attributes["degraded"]})
    metrics.credits.add(record.header.charged, {"kind": record.header.kind})
    for code in codes:
        metrics.warnings.add(1, {"code": code})
    if (span := trace.get_current_span()).is_recording():
        span.set_attributes(
            {
                "cfaas.tenant": context.tenant_id,
                "cfaas.context": context.id,
                "cfaas.answer": record.id,
                "cfaas.method": method,
                "cfaas.credits": record.header.charged,
                "cfaas.model_version": context.model_version or 0,
                "cfaas.memory_version": context.memory_version,
                "cfaas.anchors": [anchor["id"] for anchor in reply.get("anchors", ())],
                "cfaas.warnings": sorted(codes),
            }
        )


def replied(attributes: dict[str, Any], seconds: float) -> None:
    """`attributes` are those of OpenTelemetry's conventions for an HTTP server."""
    metrics.request_seconds.record(seconds, attributes)
    route = attributes["http.request.method"], attributes["http.route"]
    status = attributes["http.response.status_code"]
    if route == ("POST", "/v1/counterfactuals") and not 400 <= status < 500:
        pace = "timely" if seconds <= metrics.OBJECTIVE_SECONDS else "late"
        metrics.questions.add(1, {"result": "failed" if status >= 500 else pace})


def attempted(attributes: dict[str, str], seconds: float) -> None:
    """`attributes` are the job's `kind` and `ending`."""
    metrics.job_seconds.record(seconds, attributes)
    metrics.job_attempts.add(1, {"ending": attributes["ending"]})


def refused(code: str, status: int) -> None:
    metrics.refusals.add(1, {"code": code})
    trace.get_current_span().set_attribute("error.type" if status >= 500 else "cfaas.refusal", code)
