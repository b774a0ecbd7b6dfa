"""A small HTTP server on loopback, in the place of a Gateway, a proxy or a bucket."""

import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@contextmanager
def answering(respond, tls=None):
    """Gives its port. Each GET gets `respond(request)` as JSON, or no reply if that is None."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if (reply := respond(self)) is not None:
                self.send_response(200)
                self.send_header("Content-Length", str(len(body := json.dumps(reply).encode())))
                self.end_headers()
                with suppress(ConnectionError):  # A health check reads only the status.
                    self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
