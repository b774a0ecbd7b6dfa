"""Live data."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from cfaas.api.billing import IdempotencyKey, paid
from cfaas.api.callers import CurrentService, Editor, Viewer
from cfaas.api.inputs import Body, ContextName
from cfaas.api.openapi import ROWS_BODY
from cfaas.schemas.pages import Page
from cfaas.schemas.streams import Alert, AlertFilter, Streamed
from cfaas.usecases import streaming

router = APIRouter(prefix="/v1/contexts/{name}", tags=["live data"])


@router.post("/stream", response_model=Streamed, openapi_extra=ROWS_BODY)
async def stream_rows(
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    body: Body,
    key: IdempotencyKey = None,
) -> Response:
    """Add a few rows, which are durable once this replies. A bad one refuses them all.

    A row replaces a stored one of the same entity and time.
    """
    return paid(await streaming.stream(service, caller, name, body, key or None))


@router.get("/alerts")
async def list_alerts(
    caller: Viewer,
    service: CurrentService,
    name: ContextName,
    wanted: Annotated[AlertFilter, Query()],
) -> Page[Alert]:
    """What streamed rows have shown, oldest first. With `wait`, it waits for the next."""
    return await streaming.alerts(service, caller, name, wanted)
