"""A tenant's audit trail."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query

from cfaas.api.callers import Admin, CurrentService
from cfaas.schemas.audit import AuditEntry, AuditFilter
from cfaas.schemas.pages import Page
from cfaas.usecases.auditing import read_trail

router = APIRouter(prefix="/v1/audit", tags=["audit"])


@router.get("")
async def list_audit(
    caller: Admin, service: CurrentService, wanted: Annotated[AuditFilter, Query()]
) -> Page[AuditEntry]:
    """Every answer, refusal and change. A page of large answers may hold fewer than `limit`."""
    return await service.errand(caller, partial(read_trail, caller.store, wanted))
