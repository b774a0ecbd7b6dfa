"""One port for all the Gateways of an embedded server.

Serve's proxy costs more than an answer, and its direct ingress gives each replica a port of its
own. So every Gateway runs Uvicorn on the user's port, with SO_REUSEPORT, and the kernel spreads
connections over those that are alive.
"""

import asyncio
import errno
import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from cfaas.errors import Unavailable
from cfaas.telemetry import trace_id

HEADER_SECONDS = 10
KEEP_ALIVE_SECONDS = 90
DRAIN_SECONDS = 3


class Address(NamedTuple):
    host: str
    port: int

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.host else socket.AF_INET

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


@contextmanager
def reserved(host: str, port: int) -> Iterator[Address]:
    """Keep the port from other servers, without listening on it. Port 0 means any that is free."""
    family = Address(host, port).family
    with socket.socket(family) as holder:
        try:
            with socket.create_server((host, port), family=family) as probe:
                address = Address(host, probe.getsockname()[1])
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            holder.bind(address)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise Unavailable(f"Port {port} is in use. Choose another with --port.") from None
            raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}") from None
        yield address


class ImpatientProtocol(HttpToolsProtocol):
    """Closes a connection whose headers do not arrive. Uvicorn would wait for ever."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._wait_for_headers()

    def data_received(self, data: bytes) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self._wait_for_headers()
        super().data_received(data)

    def on_message_begin(self) -> None:
        self._wait_for_headers()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        super().on_headers_complete()

    def send_400_response(self, msg: str) -> None:
        """As a problem, like every other refusal."""
        detail = "The request is not valid HTTP, or its address is over 64 KiB."
        problem = {"type": "about:blank", "title": "Bad Request", "status": 400}
        body = json.dumps(
            problem | {"code": "bad_request", "detail": detail, "trace_id": trace_id()}
        )
        head = "HTTP/1.1 400 Bad Request", "Content-Type: application/problem+json"
        lines = [*head, "Connection: close", f"Content-Length: {len(body)}", "", body]
        self.transport.write("\r\n".join(lines).encode())
        self.transport.close()

    def _wait_for_headers(self) -> None:
        self._timer = self._timer or self.loop.call_later(HEADER_SECONDS, self.transport.close)


class Listener:
    """Serves an application on the running event loop."""

    def __init__(self, app: ASGIApp, address: Address, lifespan: bool = True) -> None:
        config = uvicorn.Config(
            app,
            http=ImpatientProtocol,
            ws="none",
            proxy_headers=False,  # The application reads them, from CFAAS_TRUSTED_PROXIES alone.
            lifespan="on" if lifespan else "off",
            log_config=None,
            log_level="critical",
            access_log=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        self._server = uvicorn.Server(config)
        self.socket = socket.create_server(address, family=address.family, reuse_port=True)
        self._serving = asyncio.create_task(self._server.serve([self.socket]))

    async def stop(self) -> None:
        """Requests under way may finish."""
        self._server.should_exit = True
        await self._serving
