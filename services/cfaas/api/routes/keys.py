"""A tenant's keys."""

from typing import Annotated

from fastapi import APIRouter

from cfaas.api.callers import Admin
from cfaas.api.inputs import PageWanted, document
from cfaas.schemas.accounts import CreatedKey, KeyInfo, NewKey
from cfaas.schemas.pages import Page
from cfaas.usecases import accounts

router = APIRouter(prefix="/v1/keys", tags=["keys"])


@router.post("", status_code=201)
def create_key(caller: Admin, new: Annotated[NewKey, document(NewKey)]) -> CreatedKey:
    """The key is shown only here."""
    return accounts.create_key(caller.store, new)


@router.get("")
def list_keys(caller: Admin, paging: PageWanted) -> Page[KeyInfo]:
    """Names, roles and expiries, never the keys themselves."""
    return paging.fetch(caller.store.keys.page, accounts.describe_key)


@router.delete("/{key_id}", status_code=204)
def revoke_key(caller: Admin, key_id: str) -> None:
    """It stops working at once, on every Gateway. The last admin key is refused."""
    accounts.revoke_key(caller, key_id)
