"""What a question or search would cost."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import RootModel

from cfaas.api.callers import CurrentService, Viewer
from cfaas.api.inputs import Body
from cfaas.api.openapi import document_body
from cfaas.schemas.accounts import Quotation
from cfaas.schemas.backtests import Backtest
from cfaas.schemas.explanations import Explanation
from cfaas.schemas.question import Question
from cfaas.schemas.searches import Kind, Search
from cfaas.schemas.targeting import Effects, Policy
from cfaas.usecases import questions

router = APIRouter(prefix="/v1/quotes", tags=["credits"])


class Quoted(RootModel[Question | Search | Backtest | Explanation | Effects | Policy]):
    """A question, a search, a backtest, an explanation, effects or a policy."""


@router.post("", openapi_extra=document_body(Quoted))
async def quote(
    caller: Viewer,
    service: CurrentService,
    body: Body,
    kind: Annotated[Kind | None, Query(description="Default: what the fields suggest.")] = None,
) -> Quotation:
    """Interpret and price a question or search. Nothing is run or charged."""
    return await questions.quote(service, caller, body, kind)
