"""What a question would cost."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter

from cfaas.api.inputs import CurrentService, Viewer, document
from cfaas.api.openapi import document_body
from cfaas.schemas.accounts import Quotation
from cfaas.schemas.question import Question
from cfaas.usecases.questions import quote_question

router = APIRouter(prefix="/v1/quotes", tags=["credits"])


@router.post("", openapi_extra=document_body(Question))
async def quote(
    caller: Viewer, service: CurrentService, question: Annotated[Question, document(Question)]
) -> Quotation:
    """Interpret and price a question. Nothing is run or charged."""
    _, fitted = await service.current(caller, question.business_context)
    return await service.calculate(
        caller.store.id, partial(quote_question, fitted, question, caller.plan)
    )
