"""Spans. They carry ids, versions and counts, and never keys, queries or data."""

from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import context, trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_tracer = trace.get_tracer("cfaas")
_propagator = TraceContextTextMapPropagator()


def configure() -> None:
    """Give this process a tracer provider, unless its owner has set one."""
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        resource = Resource.create({"service.name": "cfaas"})
        trace.set_tracer_provider(TracerProvider(resource=resource))


@contextmanager
def stage(
    name: str, parent: str | None = None, kind: SpanKind = SpanKind.INTERNAL
) -> Iterator[Span]:
    """A span under the current one, or under the W3C `traceparent` given as `parent`."""
    remote = _propagator.extract({"traceparent": parent}) if parent else None
    span = _tracer.start_span(name, remote, kind)
    token = context.attach(trace.set_span_in_context(span))
    try:
        yield span
    except Exception as error:
        # An exception's message may quote users' data, so only its kind is kept.
        span.set_attribute("error.type", str(getattr(error, "code", type(error).__name__)))
        span.set_status(StatusCode.ERROR)
        raise
    finally:
        context.detach(token)
        span.end()


def trace_id() -> str:
    return trace.format_trace_id(trace.get_current_span().get_span_context().trace_id)


def traceparent() -> str | None:
    """The current span, in the form that `stage` takes in another process."""
    carrier: dict[str, str] = {}
    _propagator.inject(carrier)
    return carrier.get("traceparent")
