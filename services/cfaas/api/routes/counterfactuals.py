"""Questions and their stored answers."""

from typing import Annotated

from fastapi import APIRouter, Response

from cfaas.api.billing import BilledCall, json_response, paid
from cfaas.api.callers import Viewer
from cfaas.api.inputs import document
from cfaas.runtime.access import in_role
from cfaas.schemas.answer import Answer
from cfaas.schemas.question import Question
from cfaas.usecases import questions
from cfaas.usecases.billing import reply_of

router = APIRouter(prefix="/v1/counterfactuals", tags=["questions"])


@router.post("", response_model=Answer)
async def ask(call: BilledCall, question: Annotated[Question, document(Question)]) -> Response:
    """What would the outcome have been, or be, under this intervention?"""
    return paid(await questions.ask(call, question))


@router.get("/{answer_id}", response_model=Answer)
def get_answer(caller: Viewer, answer_id: str) -> Response:
    """An earlier answer, as it was sent. Reading it costs nothing."""
    record = caller.store.ledger.get(answer_id)
    if record.header.kind == "effects" or b'"code":"not_a_score"' in (record.reply or b""):
        in_role(caller, "editor")
    return json_response(reply_of(record))
