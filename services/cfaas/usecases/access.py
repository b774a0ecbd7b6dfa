"""Who is calling, and what they may do."""

import hmac
from dataclasses import dataclass
from typing import get_args

from pydantic import SecretStr

from cfaas.errors import Forbidden, Unauthorized
from cfaas.schemas.accounts import KeyRole
from cfaas_budget import Plan
from cfaas_tenants import Key, Store, TenantStore

_ROLES = get_args(KeyRole)


class Operator:
    """The holder of the admin key, who manages tenants and belongs to none."""


@dataclass(frozen=True, slots=True)
class Caller:
    """A tenant's key, with the only handle through which its requests reach storage."""

    key: Key
    plan: Plan
    tenant_revision: int
    store: TenantStore


def identify(store: Store, admin_key: SecretStr | None, secret: str) -> Caller | Operator:
    if not secret:
        raise Unauthorized("Send your key in the header 'Authorization: Bearer KEY'.")
    if admin_key and hmac.compare_digest(secret.encode(), admin_key.get_secret_value().encode()):
        return Operator()
    if (found := store.find_key(secret)) is None:
        raise Unauthorized("The key is wrong or has been revoked.")
    key, tenant = found
    return Caller(key, Plan(**tenant.plan), tenant.revision, store.tenant(tenant.id))


def in_role(who: Caller | Operator, role: KeyRole) -> Caller:
    if isinstance(who, Operator):
        raise Forbidden(
            "The operator's key only manages tenants. Use a tenant's key, which"
            " POST /v1/tenants gives."
        )
    if _ROLES.index(who.key.role) < _ROLES.index(role):
        raise Forbidden(f"This needs a key with the role '{role}'; yours has '{who.key.role}'.")
    return who


def as_operator(who: Caller | Operator) -> Operator:
    if not isinstance(who, Operator):
        raise Forbidden("Only the operator's key manages tenants.")
    return who
