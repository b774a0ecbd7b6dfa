"""Probes. They need no key."""

import asyncio

from fastapi import APIRouter, Request, Response

from cfaas.api.front import LeanRoute
from cfaas.api.inputs import service_of
from cfaas.errors import Unavailable
from cfaas.runtime.workers import Stalled

READY_SECONDS = 5

router = APIRouter(tags=["health"], route_class=LeanRoute)


@router.get("/healthz")
async def alive(request: Request) -> Response:
    """The Gateway's event loop is turning."""
    return Response(b'{"status":"ok"}', media_type="application/json")


@router.get("/readyz")
async def ready(request: Request) -> Response:
    """The store answers, and nothing has stalled. Estimators need not answer: Jacobians go on."""
    service = await service_of(request)
    try:
        service.check_health()
        await asyncio.wait_for(asyncio.to_thread(service.store.ping), READY_SECONDS)
    except Stalled as stall:
        raise Unavailable(str(stall), code="stalled") from None
    except TimeoutError:
        detail = f"The store did not answer in {READY_SECONDS} s."
        raise Unavailable(detail, code="store_unavailable") from None
    return Response(b'{"status":"ready"}', media_type="application/json")
