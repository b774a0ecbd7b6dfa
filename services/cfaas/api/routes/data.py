"""A context's table."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from cfaas.api.callers import CurrentService, Editor
from cfaas.api.inputs import ContextName, IfMatch, IfNoneMatch, TableUpload
from cfaas.api.openapi import UPLOAD_BODY
from cfaas.schemas.report import Accepted
from cfaas.usecases.contexts import put_table

router = APIRouter(prefix="/v1/contexts/{name}/data", tags=["data"])

AcceptDrift = Annotated[bool, Query(description="Store rows that are out of scale with the rest.")]


@router.put("", status_code=202, openapi_extra=UPLOAD_BODY, name="replace_table")
@router.post("", status_code=202, openapi_extra=UPLOAD_BODY, name="add_rows")
async def upload(
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    sent: TableUpload,
    request: Request,
    accept_drift: AcceptDrift = False,
    if_match: IfMatch = None,
    if_none_match: IfNoneMatch = None,
) -> Accepted:
    """PUT replaces the table. POST adds rows; one of the same entity and time is replaced.

    A form with a `spec` and a `table` changes both or neither, and may create the context.
    """
    append = request.method == "POST"
    return await put_table(
        service,
        caller,
        name,
        sent,
        append=append,
        accept_drift=accept_drift,
        if_match=if_match,
        if_none_match=if_none_match,
    )
