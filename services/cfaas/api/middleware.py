"""What wraps every request: its span and metrics, and a clean end when it is refused."""

import asyncio
import time
from contextlib import suppress
from http import HTTPMethod

from opentelemetry.trace import StatusCode
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cfaas import telemetry
from cfaas.api.problems import problem_response
from cfaas.messages import begin_request

DRAIN_SECONDS = 2
PROBES = {"/healthz", "/readyz"}
_METHODS = frozenset(HTTPMethod.__members__)


class _Exchange:
    """One request's messages, watched."""

    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive, self._send = receive, send
        self._unread = True
        self.status: int | None = None

    async def receive(self) -> Message:
        message = await self._receive()
        self._unread = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            if message["status"] >= 400 and not await self._drained():
                message["headers"] = [*message["headers"], (b"connection", b"close")]
        await self._send(message)

    async def _drained(self) -> bool:
        # A client that is still sending would see a broken pipe in place of the refusal.
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                while self._unread:
                    await self.receive()
        return not self._unread


class Observed:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        exchange = _Exchange(receive, send)
        if scope["path"] in PROBES:
            return await self._serve(scope, exchange)
        method = scope["method"] if scope["method"] in _METHODS else "_OTHER"
        header, arrived = Headers(scope=scope).get, time.perf_counter()
        begin_request(header("accept-language"))
        parent = header("traceparent")
        with telemetry.request(method, parent, parent and header("tracestate")) as span:
            await self._serve(scope, exchange)
            # The route's pattern, not the path, which holds users' names.
            route, status = getattr(scope.get("route"), "path", ""), exchange.status or 500
            span.update_name(f"{method} {route}".strip())
            attributes: dict[str, str | int] = {
                "url.scheme": scope["scheme"],
                "http.request.method": method,
                "http.route": route,
                "http.response.status_code": status,
            }
            span.set_attributes(attributes)
            telemetry.replied(attributes, time.perf_counter() - arrived)
            if status >= 500:
                span.set_status(StatusCode.ERROR)
        return None

    async def _serve(self, scope: Scope, exchange: _Exchange) -> None:
        try:
            await self._app(scope, exchange.receive, exchange.send)
        except Exception as fault:  # Here, so that the reply has its trace's id.
            problem = problem_response(fault)
            if exchange.status is not None:
                raise  # The server breaks the connection, so that a cut file does not look whole.
            await problem(scope, exchange.receive, exchange.send)
