"""What routes take from a request: the service, the caller, and a body of bounded size."""

from typing import Annotated, Any

from fastapi import Depends, Header, Path, Query, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from cfaas.errors import TooLarge
from cfaas.runtime.access import Caller, Operator, as_operator, in_role
from cfaas.runtime.service import Service
from cfaas.schemas.accounts import KeyRole
from cfaas.schemas.pages import Paging
from cfaas.schemas.parsing import parse_json
from cfaas.tables import MAX_BYTES

MAX_DOCUMENT_BYTES = 2**20

BEARER = Depends(HTTPBearer(scheme_name="key", auto_error=False))
"""Puts the key in a route's schema."""


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def secret_of(request: Request) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def address_of(request: Request) -> str:
    return client[0] if (client := request.scope.get("client")) else ""


async def read_body(request: Request, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
    declared = int(request.headers.get("content-length", 0))
    chunks, size = [], 0
    async for chunk in request.stream():
        size += len(chunk)
        if max(size, declared) > limit:
            raise TooLarge(f"The body is over this route's limit of {limit // 2**20:,} MiB.")
        chunks.append(chunk)
    return b"".join(chunks)


def document(schema: type[BaseModel]) -> Any:
    """A dependency that reads the body as JSON. List it after the caller, who is checked first."""

    async def read(request: Request) -> BaseModel:
        return parse_json(schema, await read_body(request))

    return Depends(read)


CurrentService = Annotated[Service, Depends(service_of)]


def _identify(request: Request, service: CurrentService, _: object = BEARER) -> Caller | Operator:
    secret = secret_of(request)
    with service.auth_throttle.attempt(address_of(request), secret):
        who = service.identify(secret)
    request.state.who = who
    return who


_Anyone = Annotated[Caller | Operator, Depends(_identify)]


def _having(role: KeyRole) -> Any:
    async def check(who: _Anyone) -> Caller:
        return in_role(who, role)

    return Depends(check)


async def _operator(who: _Anyone) -> Operator:
    return as_operator(who)


async def _table_bytes(request: Request) -> bytes:
    return await read_body(request, MAX_BYTES)


OPERATOR_ONLY = Depends(_operator)
Viewer = Annotated[Caller, _having("viewer")]
Editor = Annotated[Caller, _having("editor")]
Admin = Annotated[Caller, _having("admin")]

ContextName = Annotated[str, Path(max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]
IfMatch = Annotated[str | None, Header(description="Write only if this is still the `ETag`.")]
PageWanted = Annotated[Paging, Query()]
TableBytes = Annotated[bytes, Depends(_table_bytes)]
