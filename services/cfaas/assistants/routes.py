"""How a tool reaches the routes, which hold every rule about keys, roles, credits and audit."""

import asyncio
import json
from functools import partial
from typing import Any, Protocol

import httpx
from starlette.requests import Request

from cfaas import telemetry
from cfaas.client.connection import Connection
from cfaas.errors import CfaasError

_PASSED_ON = (b"authorization", b"cfaas-tenant", b"accept-language")


class Routes(Protocol):
    url: str
    """Where a person finds the console."""

    async def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """The JSON reply. A refusal is raised, with the problem's other fields in `extra`."""


class OwnRoutes:
    """Those of the application that took `request`, called in this process as its caller."""

    def __init__(self, request: Request) -> None:
        self.url = str(request.base_url).rstrip("/")
        self._headers = [pair for pair in request.headers.raw if pair[0] in _PASSED_ON]
        self._transport = httpx.ASGITransport(request.app, client=request.client or ("", 0))

    async def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        sent = httpx.Request(
            method,
            f"http://cfaas{path}",
            params={name: value for name, value in query.items() if value is not None},
            headers=[*self._headers, (b"traceparent", (telemetry.traceparent() or "").encode())],
            content=None if body is None else json.dumps(body),
        )
        reply = await self._transport.handle_async_request(sent)
        document = json.loads(await reply.aread())
        if not reply.is_success:
            refusal = CfaasError(document["detail"], code=document["code"])
            refusal.extra = document
            raise refusal
        return document


class RemoteRoutes:
    """Those of a server, with the client's retries."""

    def __init__(self, connection: Connection) -> None:
        self.url, self._connection = connection.url, connection

    async def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        send = partial(self._connection.request, method, path, body, **query)
        return await asyncio.to_thread(send)
