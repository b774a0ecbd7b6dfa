"""Probes. They need no key."""

import asyncio

from fastapi import APIRouter, Request, Response

from cfaas.api.front import LeanRoute
from cfaas.api.inputs import service_of

router = APIRouter(tags=["health"], route_class=LeanRoute)


@router.get("/healthz")
async def alive(request: Request) -> Response:
    """The Gateway's event loop is turning."""
    return Response(b'{"status":"ok"}', media_type="application/json")


@router.get("/readyz")
async def ready(request: Request) -> Response:
    """The store answers. Estimators need not, since Jacobian answers go on without them."""
    service = await service_of(request)
    await asyncio.to_thread(service.store.ping)
    return Response(b'{"status":"ready"}', media_type="application/json")
