"""The Model Context Protocol. It describes itself, so it is not in OpenAPI."""

import asyncio
from functools import cache
from importlib import import_module
from types import ModuleType

from fastapi import APIRouter, Depends, Request, Response
from starlette.types import Receive, Scope, Send

from cfaas.api.callers import CurrentService, Reader
from cfaas.api.inputs import Body
from cfaas.errors import Forbidden
from cfaas.messages import say

router = APIRouter(include_in_schema=False)


async def _check_origin(request: Request, service: CurrentService) -> None:
    """The server's own origin is not trusted either: after DNS rebinding, any page has it."""
    allowed = set(service.settings.cors_origins)
    if "*" not in allowed and not allowed.issuperset(request.headers.getlist("origin")):
        raise Forbidden(
            say("Pages of this origin may not call /mcp. List it in CFAAS_CORS_ORIGINS."),
            code="origin_not_allowed",
        )


@router.post("/mcp", dependencies=[Depends(_check_origin)])
async def mcp(_: Reader, request: Request, body: Body) -> Response:
    return _Handled(await asyncio.to_thread(_server), request, body)


@cache
def _server() -> ModuleType:
    """The SDK is imported by its first caller, off the event loop, and not at a Gateway's start."""
    return import_module("cfaas.assistants.server")


class _Handled(Response):
    """The SDK writes the reply."""

    def __init__(self, server: ModuleType, request: Request, body: bytes) -> None:
        super().__init__()
        self._serve, self._request, self._body = server.serve_http, request, body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._serve(self._request, self._body, scope, receive, send)
