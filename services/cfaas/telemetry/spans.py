"""Spans. They carry ids, versions and counts, and never keys, queries or data."""

import os
from contextlib import AbstractContextManager, nullcontext
from types import TracebackType

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.trace import Link, NonRecordingSpan, Span, SpanContext, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_tracer = trace.get_tracer("cfaas")
_propagator = TraceContextTextMapPropagator()
_UNRECORDED: AbstractContextManager[Span] = nullcontext(trace.INVALID_SPAN)


def stage(
    name: str, parent: str | None = None, kind: SpanKind = SpanKind.INTERNAL
) -> AbstractContextManager[Span]:
    """A span under the current one, or under the W3C `traceparent` given as `parent`."""
    if parent:
        return _Current(_tracer.start_span(name, _extract(parent), kind))
    current = trace.get_current_span()
    if current is trace.INVALID_SPAN or current.is_recording():
        return _Current(_tracer.start_span(name, None, kind))
    return _UNRECORDED


def request(name: str, parent: str | None, state: str | None) -> AbstractContextManager[Span]:
    """A server's span, under the caller's `traceparent` and `tracestate` if it sent them."""
    remote = _extract(parent, state) if parent else Context()
    return _Current(_tracer.start_span(name, remote, SpanKind.SERVER))


def job(name: str, cause: str | None) -> AbstractContextManager[Span]:
    """The root of a new trace, with a link to the `traceparent` that caused it."""
    links = [Link(trace.get_current_span(_extract(cause)).get_span_context())] if cause else []
    return _Current(_tracer.start_span(name, Context(), SpanKind.CONSUMER, links=links))


def trace_id() -> str:
    return trace.format_trace_id(trace.get_current_span().get_span_context().trace_id)


def traceparent() -> str | None:
    """The current span, in the form that `stage` takes in another process."""
    carrier: dict[str, str] = {}
    _propagator.inject(carrier)
    return carrier.get("traceparent")


def _extract(parent: str, state: str | None = None) -> Context:
    return _propagator.extract({"traceparent": parent, "tracestate": state or ""})


class _Current(AbstractContextManager[Span]):
    """Makes a span current. Where nothing records, it still gives the trace an id."""

    __slots__ = ("_span", "_token")

    def __init__(self, span: Span) -> None:
        if not span.get_span_context().is_valid:
            ids = int.from_bytes(os.urandom(24))
            span = NonRecordingSpan(SpanContext(ids >> 64, ids % 2**64, is_remote=False))
        self._span = span

    def __enter__(self) -> Span:
        self._token = context.attach(trace.set_span_in_context(self._span))
        return self._span

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if isinstance(error, Exception):
            # An exception's message may quote users' data, so only its kind is kept.
            code = getattr(error, "code", type(error).__name__)
            self._span.set_attribute("error.type", str(code))
            self._span.set_status(StatusCode.ERROR)
        context.detach(self._token)
        self._span.end()
