"""Erasures and their receipts."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Response

from cfaas.api.inputs import Admin, ContextName, CurrentService, IfMatch, PageWanted, document
from cfaas.api.openapi import document_body
from cfaas.schemas.audit import ErasureReceipt, NewErasure
from cfaas.schemas.pages import Page
from cfaas.usecases import erasing

router = APIRouter(prefix="/v1", tags=["erasures"])


@router.post("/contexts/{name}/erasures", status_code=202, openapi_extra=document_body(NewErasure))
async def erase_rows(
    caller: Admin,
    service: CurrentService,
    name: ContextName,
    new: Annotated[NewErasure, document(NewErasure)],
    response: Response,
    if_match: IfMatch = None,
) -> ErasureReceipt:
    """Erase the rows, and the context's stored answers. No model answers until `job` is done."""
    work = partial(erasing.erase_rows, caller, name, new.where, if_match)
    erasure = await service.chore(caller, work)
    service.models.drop(lambda model: model.context_id == erasure.context_id)
    service.jobs.wake()
    response.headers["Location"] = f"/v1/erasures/{erasure.id}"
    return erasing.receipt(erasure)


@router.get("/erasures")
def list_erasures(caller: Admin, paging: PageWanted) -> Page[ErasureReceipt]:
    """The receipts of this tenant's erasures."""
    return paging.fetch(caller.store.erasures.page, erasing.receipt)


@router.get("/erasures/{erasure_id}")
def get_erasure(caller: Admin, erasure_id: str) -> ErasureReceipt:
    """Its receipt, which is complete once `state` is `done`."""
    return erasing.receipt(caller.store.erasures.get(erasure_id))
