"""An OTLP collector on loopback, over HTTP and gRPC, that keeps what it is sent."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import grpc
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    links: list
    attributes: dict
    role: str
    process: str


class Collector:
    def __init__(self):
        self.spans, self.metrics, self.bodies, self.endpoints = [], set(), [], {}

    def trace(self, trace_id):
        return [span for span in self.spans if span.trace == trace_id]

    def take(self, path, body):
        self.bodies.append(body)
        if "metrics" in path:
            for process in ExportMetricsServiceRequest.FromString(body).resource_metrics:
                self.metrics |= {m.name for scope in process.scope_metrics for m in scope.metrics}
            return b""
        for process in ExportTraceServiceRequest.FromString(body).resource_spans:
            source = _plain(process.resource.attributes)
            for span in (span for scope in process.scope_spans for span in scope.spans):
                ids = span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()
                links = [link.trace_id.hex() for link in span.links]
                origin = source["cfaas.role"], source["service.instance.id"]
                self.spans.append(Span(span.name, *ids, links, _plain(span.attributes), *origin))
        return b""


def _plain(attributes):
    return {item.key: _value(item.value) for item in attributes}


def _value(value):
    if (kind := value.WhichOneof("value")) == "array_value":
        return [_value(item) for item in value.array_value.values]
    return getattr(value, kind)


@contextmanager
def collecting():
    collector = Collector()

    class OverHttp(BaseHTTPRequestHandler):
        def do_POST(self):
            collector.take(self.path, self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    class OverGrpc(grpc.GenericRpcHandler):
        def service(self, call):
            take = collector.take
            return grpc.unary_unary_rpc_method_handler(lambda body, _: take(call.method, body))

    rpc = grpc.server(ThreadPoolExecutor(2), [OverGrpc()])
    with ThreadingHTTPServer(("127.0.0.1", 0), OverHttp) as http:
        ports = {"http/protobuf": http.server_port, "grpc": rpc.add_insecure_port("127.0.0.1:0")}
        collector.endpoints = {name: f"http://127.0.0.1:{port}" for name, port in ports.items()}
        Thread(target=http.serve_forever, args=[0.05], daemon=True).start()
        rpc.start()
        try:
            yield collector
        finally:
            rpc.stop(0)
            http.shutdown()
