"""What every request meets first: its span, a short cut for lean routes, and problem replies."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from http import HTTPMethod

from fastapi import APIRouter, FastAPI, Request
from fastapi.routing import APIRoute
from opentelemetry.trace import StatusCode
from starlette.types import Message, Receive, Scope, Send

from cfaas import telemetry
from cfaas.api.problems import problem_response

DRAIN_SECONDS = 2
PROBES = {"/healthz", "/readyz"}
_METHODS = frozenset(HTTPMethod.__members__)


class LeanRoute(APIRoute):
    """A route whose endpoint takes only the `Request` and returns a `Response`.

    It is called directly, for FastAPI's routing and dependencies cost more than a Jacobian answer.
    """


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
            if message["status"] >= 400:
                await self._drain()
        await self._send(message)

    async def _drain(self) -> None:
        # A client that is still sending would see a broken pipe in place of the refusal.
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                while self._unread:
                    await self.receive()


class Front:
    def __init__(self, api: FastAPI, routers: Iterable[APIRouter]) -> None:
        self.api = api
        self._lean = {
            (method, route.path): route
            for router in routers
            for route in router.routes
            if isinstance(route, LeanRoute)
            for method in route.methods or ()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.api(scope, receive, send)
        exchange = _Exchange(receive, send)
        request = Request(scope, exchange.receive)
        if scope["path"] in PROBES:
            return await self._serve(request, exchange)
        method = request.method if request.method in _METHODS else "_OTHER"
        header, arrived = request.headers.get, time.perf_counter()
        parent = header("traceparent")
        with telemetry.request(method, parent, parent and header("tracestate")) as span:
            await self._serve(request, exchange)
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
            telemetry.metrics.request_seconds.record(time.perf_counter() - arrived, attributes)
            if status >= 500:
                span.set_status(StatusCode.ERROR)
        return None

    async def _serve(self, request: Request, exchange: _Exchange) -> None:
        scope = request.scope
        try:
            if route := self._lean.get((scope["method"], scope["path"])):
                scope.update(app=self.api, route=route)
                response = await route.endpoint(request)
                await response(scope, exchange.receive, exchange.send)
            else:
                await self.api(scope, exchange.receive, exchange.send)
        except Exception as error:
            # FastAPI raises an error again after its handler has replied.
            if exchange.status is None:
                await problem_response(error)(scope, exchange.receive, exchange.send)
