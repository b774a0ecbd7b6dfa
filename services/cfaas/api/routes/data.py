"""A context's table."""

from functools import partial

from fastapi import APIRouter, Request

from cfaas.api.inputs import ContextName, CurrentService, Editor, IfMatch, TableBytes
from cfaas.api.openapi import TABLE_BODY
from cfaas.schemas.report import Accepted
from cfaas.usecases.contexts import put_table

router = APIRouter(prefix="/v1/contexts/{name}/data", tags=["data"])


@router.put("", status_code=202, openapi_extra=TABLE_BODY, name="replace_table")
@router.post("", status_code=202, openapi_extra=TABLE_BODY, name="add_rows")
async def upload(
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    data: TableBytes,
    request: Request,
    if_match: IfMatch = None,
) -> Accepted:
    """PUT replaces the table. POST adds rows; one of the same entity and time is replaced."""
    content_type, append = request.headers.get("content-type"), request.method == "POST"
    work = partial(put_table, caller, name, data, content_type, append=append, if_match=if_match)
    accepted = await service.chore(caller, work)
    service.jobs.wake()
    return accepted
