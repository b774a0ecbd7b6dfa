import os
import subprocess
import sys

import pytest

from tests.support.collector import collecting

# Providers are global to a process, so each protocol needs its own.
ONE_SPAN = """
from opentelemetry import trace
from cfaas import telemetry

telemetry.configure("gateway")
trace.get_tracer("test").start_span("a stage").end()
trace.get_tracer_provider().shutdown()
"""


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_spans_reach_a_collector_over_either_protocol(protocol):
    with collecting() as collector:
        settings = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoints[protocol],
            "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        }
        subprocess.run([sys.executable, "-c", ONE_SPAN], env=os.environ | settings, check=True)
    assert [(span.name, span.role) for span in collector.spans] == [("a stage", "gateway")]
