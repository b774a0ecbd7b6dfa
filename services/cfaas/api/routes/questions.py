"""Any question, in words."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from cfaas.api.billing import BilledCall, json_response, receipt_headers
from cfaas.api.openapi import document_body
from cfaas.schemas.questions import Routed, Worded
from cfaas.schemas.searches import Kind
from cfaas.usecases import routing

router = APIRouter(prefix="/v1/questions", tags=["questions"])


@router.post("", response_model=Routed, openapi_extra=document_body(Worded))
async def answer(
    call: BilledCall,
    kind: Annotated[Kind | None, Query(description="Default: what the words call for.")] = None,
) -> Response:
    """Take a sentence to the route that it calls for. It is charged and recorded as there."""
    called, receipt = await routing.answer(call, kind)
    return json_response({"kind": called, "result": receipt.reply}, receipt_headers(receipt))
