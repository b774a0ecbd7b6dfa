"""Explanations."""

from typing import Annotated

from fastapi import APIRouter, Response

from cfaas.api.billing import BilledCall, paid
from cfaas.api.inputs import document
from cfaas.schemas.explanations import Explanation, ExplanationReply
from cfaas.usecases import explanations

router = APIRouter(prefix="/v1/explanations", tags=["questions"])


@router.post("", response_model=ExplanationReply)
async def explain(
    call: BilledCall, asked: Annotated[Explanation, document(Explanation)]
) -> Response:
    """Why do these rows differ from the usual, from other rows, or from a stored forecast?"""
    return paid(await explanations.explain(call, asked))
