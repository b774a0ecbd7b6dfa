"""A tenant's audit trail."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from cfaas.api.callers import Admin, CurrentService
from cfaas.api.openapi import FILE
from cfaas.schemas.audit import AuditEntry, AuditFilter
from cfaas.schemas.pages import Page
from cfaas.usecases.audit_files import FORMATS, export_trail
from cfaas.usecases.auditing import read_trail

router = APIRouter(prefix="/v1/audit", tags=["audit"])


@router.get(
    "",
    response_model=Page[AuditEntry],
    responses={200: {"content": {media_type: {"schema": FILE} for media_type in FORMATS}}},
)
async def list_audit(
    caller: Admin,
    service: CurrentService,
    request: Request,
    wanted: Annotated[AuditFilter, Query()],
    accept: Annotated[str, Header()] = "application/json",
) -> Page[AuditEntry] | Response:
    """Every answer, refusal and change. A page of large answers may hold fewer than `limit`.

    `Accept` chooses JSON, CSV or NDJSON. A file holds all that match, unless `limit` is given.
    """
    listed = (part.partition(";")[0].strip().lower() for part in accept.split(","))
    media_type = next((one for one in listed if one in (*FORMATS, "application/json")), "")
    if not (form := FORMATS.get(media_type)):
        return await service.errand(caller, partial(read_trail, caller.store, wanted))
    most = wanted.limit if "limit" in request.query_params else None
    chunks = await export_trail(service, caller, wanted, form, most)
    headers = {"Content-Disposition": f'attachment; filename="audit.{form.suffix}"'}
    return StreamingResponse(chunks, headers=headers, media_type=media_type)
