"""Erasures and their receipts."""

from typing import Annotated

from fastapi import APIRouter, Response

from cfaas.api.callers import Admin, CurrentService, Eraser
from cfaas.api.inputs import ContextName, IfMatch, PageWanted, document
from cfaas.schemas.audit import ErasureReceipt, NewErasure
from cfaas.schemas.pages import Page
from cfaas.usecases import erasing

router = APIRouter(prefix="/v1", tags=["erasures"])


@router.post("/contexts/{name}/erasures", status_code=202)
async def erase_rows(
    caller: Eraser,
    service: CurrentService,
    name: ContextName,
    new: Annotated[NewErasure, document(NewErasure)],
    response: Response,
    if_match: IfMatch = None,
) -> ErasureReceipt:
    """Erase the rows, and all figures made from them. No model answers until `job` is done."""
    receipt = await erasing.erase_rows(service, caller, name, new.where, if_match)
    response.headers["Location"] = f"/v1/erasures/{receipt.id}"
    return receipt


@router.get("/erasures")
def list_erasures(caller: Admin, paging: PageWanted) -> Page[ErasureReceipt]:
    """The receipts of this tenant's erasures."""
    return paging.fetch(caller.store.erasures.page, erasing.receipt)


@router.get("/erasures/{erasure_id}")
def get_erasure(caller: Admin, erasure_id: str) -> ErasureReceipt:
    """Its receipt, which is complete once `state` is `done`."""
    return erasing.receipt(caller.store.erasures.get(erasure_id))
