"""What a question or search would cost."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import RootModel

from cfaas.api.inputs import CurrentService, Viewer, read_body
from cfaas.api.openapi import document_body
from cfaas.schemas.accounts import Quotation
from cfaas.schemas.parsing import load_json, parse_json
from cfaas.schemas.question import Question
from cfaas.schemas.searches import SCHEMAS, Kind, Search, kind_of
from cfaas.usecases.questions import quote_question

router = APIRouter(prefix="/v1/quotes", tags=["credits"])


class Quoted(RootModel[Question | Search]):
    """A question or a search."""


@router.post("", openapi_extra=document_body(Quoted))
async def quote(
    caller: Viewer,
    service: CurrentService,
    request: Request,
    kind: Annotated[Kind | None, Query(description="Default: what the fields suggest.")] = None,
) -> Quotation:
    """Interpret and price a question or search. Nothing is run or charged."""
    body = await read_body(request)
    asked = parse_json(SCHEMAS[kind or kind_of(load_json(body))], body)
    fitted, memory = await service.remembering(caller, asked.business_context)
    return await service.calculate(
        caller.store.id, partial(quote_question, fitted, memory, asked, caller.plan)
    )
