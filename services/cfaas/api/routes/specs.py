"""Draft specs."""

from functools import partial

from fastapi import APIRouter, Request

from cfaas.api.inputs import CurrentService, Editor, TableBytes
from cfaas.api.openapi import TABLE_BODY
from cfaas.schemas.spec import Spec
from cfaas.tables import draft_spec

router = APIRouter(prefix="/v1/specs", tags=["contexts"])


@router.post("", response_model_exclude_defaults=True, openapi_extra=TABLE_BODY)
async def draft(
    caller: Editor, service: CurrentService, data: TableBytes, request: Request
) -> Spec:
    """Guess a spec for the table in the body. Nothing is stored."""
    content_type = request.headers.get("content-type")
    return await service.chore(caller, partial(draft_spec, data, content_type))
