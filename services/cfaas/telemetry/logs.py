"""Logs as one JSON object a line, each with the trace that it was written in."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

from opentelemetry import trace


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            "pid": record.process,
        }
        if (span := trace.get_current_span().get_span_context()).is_valid:
            line["trace_id"] = trace.format_trace_id(span.trace_id)
            line["span_id"] = trace.format_span_id(span.span_id)
        if record.exc_info and (error := record.exc_info[1]):
            # Its message may quote users' data. Its kind and its frames cannot.
            line["exception.type"] = type(error).__name__
            line["exception.stacktrace"] = "".join(traceback.format_tb(error.__traceback__))
        return json.dumps(line)


def log_as_json() -> None:
    handler = logging.StreamHandler(sys.__stderr__)  # Serve wraps `sys.stderr` in its own format.
    handler.setFormatter(JsonFormatter())
    # Below ERROR, the SDK logs a line for each span that it drops while its collector is dead.
    for name, level in (("cfaas", logging.INFO), ("opentelemetry", logging.ERROR)):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(level)
