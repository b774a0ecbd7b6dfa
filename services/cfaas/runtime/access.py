"""Who is calling, and what they may do."""

import hmac
from dataclasses import dataclass, replace
from typing import get_args

from pydantic import SecretStr

from cfaas import telemetry
from cfaas.errors import Forbidden, InvalidInput, Unauthorized
from cfaas.messages import say
from cfaas.schemas.accounts import KeyRole
from cfaas_budget import Plan
from cfaas_tenants import Actor, Key, Store, Tenant, TenantStore

ROLES = get_args(KeyRole)
"""From the lowest."""


class UnknownKey(Unauthorized):
    """A key that was never issued, and so may be a guess."""


class Operator:
    """The holder of the admin key, who manages tenants and belongs to none."""


@dataclass(frozen=True, slots=True)
class Caller:
    """A tenant's key or person, with the only handle through which its requests reach storage."""

    key: Key
    plan: Plan
    tenant: Tenant
    store: TenantStore
    session_id: str | None = None
    """If a person came with a session. `key.id` is then the person's."""

    def renewed(self) -> "Caller":
        """With the plan as it is now."""
        _require_unexpired(self.key)
        if not self.store.keys.is_live(self.session_id or self.key.id):
            raise Unauthorized(say("The key is wrong or has been revoked."))
        tenant = self.store.get()
        return replace(self, plan=Plan(**tenant.plan), tenant=tenant)


def identify(store: Store, admin_key: SecretStr | None, secret: str) -> Caller | Operator:
    if not secret:
        raise Unauthorized(say("Send your key in the header 'Authorization: Bearer KEY'."))
    if is_operators(admin_key, secret):
        return Operator()
    if (found := store.find_key(secret)) is None:
        refusal = Unauthorized if store.was_issued(secret) else UnknownKey
        raise refusal(say("The key is wrong or has been revoked."))
    key, tenant = found
    _require_unexpired(key)
    session_id = None
    if key.person_id:
        session_id, key = key.id, replace(key, id=key.person_id)
    handle = store.tenant(tenant.id, Actor(key.id, telemetry.trace_id()))
    return Caller(key, Plan(**tenant.plan), tenant, handle, session_id)


def _require_unexpired(key: Key) -> None:
    if key.expired and key.person_id:
        raise Unauthorized(say("The session has expired. Sign in again."))
    if key.expired:
        raise Unauthorized(say("The key has expired. Ask an admin for a new one."))


def is_operators(admin_key: SecretStr | None, secret: str) -> bool:
    expected = admin_key.get_secret_value() if admin_key else ""
    return bool(expected) and hmac.compare_digest(secret.encode(), expected.encode())


def operator_acting() -> Actor:
    return Actor("operator", telemetry.trace_id())


def in_role(who: Caller | Operator, role: KeyRole) -> Caller:
    if isinstance(who, Operator):
        raise Forbidden(
            say(
                "The operator's key only manages tenants. Use a tenant's key, which POST"
                " /v1/tenants gives."
            )
        )
    if ROLES.index(who.key.role) < ROLES.index(role):
        raise Forbidden(
            say(
                "This needs a key with the role '{role}'; yours has '{held}'.",
                role=role,
                held=who.key.role,
            )
        )
    return who


def require_audit_room(caller: Caller) -> None:
    if caller.tenant.audit_bytes >= caller.plan.max_audit_bytes:
        raise InvalidInput(
            say(
                "The audit trail and stored answers take the {max_audit_bytes:,} bytes of the"
                " plan. Wait for records to expire, or ask for a higher 'max_audit_bytes'.",
                max_audit_bytes=caller.plan.max_audit_bytes,
            ),
            code="quota_exceeded",
        )


def as_operator(who: Caller | Operator) -> Operator:
    if not isinstance(who, Operator):
        raise Forbidden(say("Only the operator's key manages tenants."))
    return who
