"""Tenants and their plans, for the operator alone."""

from typing import Annotated

from fastapi import APIRouter, Response

from cfaas.api.callers import OPERATOR_ONLY, CurrentService
from cfaas.api.inputs import IfMatch, PageWanted, document
from cfaas.runtime.access import operator_acting
from cfaas.schemas.accounts import (
    CreatedKey,
    CreatedTenant,
    NewKey,
    NewTenant,
    TenantChange,
    TenantInfo,
)
from cfaas.schemas.audit import ErasureReceipt
from cfaas.schemas.pages import Page
from cfaas.usecases import accounts, erasing
from cfaas.usecases.preconditions import etag

router = APIRouter(prefix="/v1/tenants", tags=["tenants"], dependencies=[OPERATOR_ONLY])


@router.post("", status_code=201)
def create_tenant(
    service: CurrentService, new: Annotated[NewTenant, document(NewTenant)]
) -> CreatedTenant:
    """Its first key is an `admin` key, and is shown only here."""
    return accounts.create_tenant(service.store, new)


@router.get("")
def list_tenants(service: CurrentService, paging: PageWanted) -> Page[TenantInfo]:
    """Every tenant, with its plan."""
    return paging.fetch(service.store.tenants, accounts.describe_tenant)


@router.get("/{tenant_id}")
def get_tenant(service: CurrentService, tenant_id: str, response: Response) -> TenantInfo:
    """Its name and plan."""
    return _tagged(accounts.describe_tenant(service.store.tenant(tenant_id).get()), response)


@router.patch("/{tenant_id}")
def change_tenant(
    service: CurrentService,
    tenant_id: str,
    change: Annotated[TenantChange, document(TenantChange)],
    response: Response,
    if_match: IfMatch = None,
) -> TenantInfo:
    """A new plan applies to the next question, on every Gateway."""
    tenant = service.store.tenant(tenant_id, operator_acting())
    return _tagged(accounts.change_tenant(tenant, change, if_match), response)


@router.delete("/{tenant_id}", status_code=204)
async def delete_tenant(
    service: CurrentService, tenant_id: str, response: Response, if_match: IfMatch = None
) -> None:
    """Erase the tenant and all that it keeps. `Location` is the list of its receipts."""
    await accounts.delete_tenant(service, tenant_id, if_match)
    response.headers["Location"] = f"/v1/tenants/{tenant_id}/erasures"


@router.post("/{tenant_id}/keys", status_code=201)
def create_tenant_key(
    service: CurrentService, tenant_id: str, new: Annotated[NewKey, document(NewKey)]
) -> CreatedKey:
    """For a tenant that has lost its keys. Its audit trail shows that the operator made this."""
    return accounts.create_key(service.store.tenant(tenant_id, operator_acting()), new)


@router.get("/{tenant_id}/erasures")
def list_tenant_erasures(
    service: CurrentService, tenant_id: str, paging: PageWanted
) -> Page[ErasureReceipt]:
    """A tenant's receipts, which outlive it."""
    return paging.fetch(service.store.tenant(tenant_id).erasures.page, erasing.receipt)


def _tagged(tenant: TenantInfo, response: Response) -> TenantInfo:
    response.headers["ETag"] = etag(tenant.id, tenant.revision)
    return tenant
