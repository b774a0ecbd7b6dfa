"""Questions and their stored answers."""

from fastapi import APIRouter, Response

from cfaas.api.billed import add_billed_route
from cfaas.api.inputs import Viewer
from cfaas.schemas.answer import Answer
from cfaas.usecases.billing import reply_of
from cfaas.usecases.questions import ask

router = APIRouter(prefix="/v1/counterfactuals", tags=["questions"])

add_billed_route(router, "", ask, Answer, name="ask")


@router.get("/{answer_id}", response_model=Answer)
def get_answer(caller: Viewer, answer_id: str) -> Response:
    """An earlier answer, as it was sent. Reading it costs nothing."""
    return Response(reply_of(caller.store.ledger.get(answer_id)), media_type="application/json")
