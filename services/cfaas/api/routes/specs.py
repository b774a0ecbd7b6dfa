"""Draft specs."""

from typing import Annotated

from fastapi import APIRouter, Query

from cfaas.api.callers import CurrentService, Editor
from cfaas.api.inputs import Body, TableFile
from cfaas.api.openapi import TABLE_BODY, document_body
from cfaas.schemas.draft import Draft, DraftHints, SpecCheck
from cfaas.schemas.spec import Spec
from cfaas.usecases import contexts, spec_checks

router = APIRouter(prefix="/v1/specs", tags=["contexts"])


@router.post("", response_model_exclude_defaults=True, openapi_extra=TABLE_BODY)
async def draft(
    caller: Editor, service: CurrentService, table: TableFile, hints: Annotated[DraftHints, Query()]
) -> Draft:
    """Guess a spec for the table in the body, with a reason for each guess. Nothing is stored."""
    return await contexts.draft(service, caller, table, hints)


@router.post("/checks", openapi_extra=document_body(Spec, "application/yaml"))
async def check_spec(caller: Editor, service: CurrentService, text: Body) -> SpecCheck:
    """The faults for which this spec would be refused. Nothing is stored, and no table is read."""
    return await spec_checks.check_spec(service, caller, text)
