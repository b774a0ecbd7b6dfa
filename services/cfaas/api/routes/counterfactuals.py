"""Questions and their stored answers."""

from typing import Annotated

from fastapi import APIRouter, Response

from cfaas.api.billing import BilledCall, json_response, paid
from cfaas.api.callers import Viewer
from cfaas.api.inputs import document
from cfaas.schemas.answer import Answer
from cfaas.schemas.question import Question
from cfaas.usecases import questions
from cfaas.usecases.stored_answers import stored_answer

router = APIRouter(prefix="/v1/counterfactuals", tags=["questions"])


@router.post("", response_model=Answer)
async def ask(call: BilledCall, question: Annotated[Question, document(Question)]) -> Response:
    """What would the outcome have been, or be, under this intervention?"""
    return paid(await questions.ask(call, question))


@router.get("/{answer_id}", response_model=Answer)
def get_answer(caller: Viewer, answer_id: str) -> Response:
    """An earlier answer, as it was sent. Reading it costs nothing."""
    return json_response(stored_answer(caller, answer_id))
