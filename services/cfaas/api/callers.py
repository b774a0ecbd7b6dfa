"""Who is calling. A route names one of these first, so that nothing is read before the key is."""

from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from cfaas import telemetry
from cfaas.runtime.access import Caller, Operator, as_operator, in_role, require_audit_room
from cfaas.runtime.service import Service
from cfaas.schemas.accounts import KeyRole
from cfaas.usecases.signing_in import authenticate

_Bearer = Annotated[
    HTTPAuthorizationCredentials | None, Depends(HTTPBearer(scheme_name="key", auto_error=False))
]


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def address_of(request: Request) -> str:
    """The caller's own, behind any trusted proxies."""
    return request.client.host if request.client else ""


async def _identify(request: Request, bearer: _Bearer) -> Caller | Operator:
    service, secret = await service_of(request), bearer.credentials.strip() if bearer else ""
    address, tenant_id = address_of(request), request.headers.get("cfaas-tenant") or None
    with telemetry.stage("authenticate") as span, service.auth_throttle.attempt(address, secret):
        request.state.who = who = await authenticate(service, secret, tenant_id)
        if isinstance(who, Caller):
            span.set_attribute("cfaas.tenant", who.store.id)
    return who


def _having(role: KeyRole, *, adds: bool = True) -> Any:
    """A tenant whose audit trail is full may still read, delete and erase."""

    async def check(request: Request, bearer: _Bearer) -> Caller:
        caller = in_role(await _identify(request, bearer), role)
        if adds and request.method not in ("GET", "DELETE"):
            require_audit_room(caller)
        return caller

    return Depends(check)


async def _operator(request: Request, bearer: _Bearer) -> Operator:
    return as_operator(await _identify(request, bearer))


CurrentService = Annotated[Service, Depends(service_of)]
OPERATOR_ONLY = Depends(_operator)
Viewer = Annotated[Caller, _having("viewer")]
Editor = Annotated[Caller, _having("editor")]
Admin = Annotated[Caller, _having("admin")]
Eraser = Annotated[Caller, _having("admin", adds=False)]
