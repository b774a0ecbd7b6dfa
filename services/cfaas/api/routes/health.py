"""Probes. They need no key."""

import asyncio

from fastapi import APIRouter

from cfaas.api.callers import CurrentService
from cfaas.errors import Unavailable
from cfaas.messages import say
from cfaas.runtime.workers import Stalled

READY_SECONDS = 5

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The Gateway's event loop is turning."""
    return {"status": "ok"}


@router.get("/readyz")
async def ready(service: CurrentService) -> dict[str, str]:
    """The store answers and has room, and nothing has stalled. Estimators need not answer."""
    try:
        service.check_health()
        await asyncio.wait_for(asyncio.to_thread(service.store.ping), READY_SECONDS)
    except Stalled as stall:
        raise Unavailable(str(stall), code="stalled") from None
    except TimeoutError:
        detail = say("The store did not answer in {ready_seconds} s.", ready_seconds=READY_SECONDS)
        raise Unavailable(detail, code="store_unavailable") from None
    return {"status": "ready"}
