"""Draft specs."""

from typing import Annotated

from fastapi import APIRouter, Query

from cfaas.api.callers import CurrentService, Editor
from cfaas.api.inputs import TableFile
from cfaas.api.openapi import TABLE_BODY
from cfaas.schemas.draft import Draft, DraftHints
from cfaas.usecases import contexts

router = APIRouter(prefix="/v1/specs", tags=["contexts"])


@router.post("", response_model_exclude_defaults=True, openapi_extra=TABLE_BODY)
async def draft(
    caller: Editor, service: CurrentService, table: TableFile, hints: Annotated[DraftHints, Query()]
) -> Draft:
    """Guess a spec for the table in the body, with a reason for each guess. Nothing is stored."""
    return await contexts.draft(service, caller, table, hints)
