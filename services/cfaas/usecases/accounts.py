"""Tenants, plans, keys and usage."""

import asyncio
import time
from dataclasses import asdict, replace

from cfaas.errors import Conflict
from cfaas.messages import say
from cfaas.runtime.access import Caller, operator_acting
from cfaas.runtime.erasing import finish_erasure
from cfaas.runtime.service import Service
from cfaas.schemas.accounts import (
    CreatedKey,
    CreatedTenant,
    KeyInfo,
    NewKey,
    NewTenant,
    TenantChange,
    TenantInfo,
    Usage,
)
from cfaas.usecases.preconditions import check_match, etag
from cfaas_budget import Plan
from cfaas_tenants import Erasure, Key, LastAdminKey, Store, Tenant, TenantStore


def create_tenant(store: Store, new: NewTenant) -> CreatedTenant:
    plan = Plan(**(new.plan.given() if new.plan else {}))
    tenant, secret = store.create_tenant(new.name, asdict(plan), plan.credits, operator_acting())
    return CreatedTenant.model_validate(asdict(tenant) | {"api_key": secret})


def change_tenant(store: TenantStore, change: TenantChange, if_match: str | None) -> TenantInfo:
    def changed(tenant: Tenant) -> Tenant:
        check_match(if_match, etag(tenant.id, tenant.revision))
        earlier = Plan(**tenant.plan)
        plan = replace(earlier, **(change.plan.given() if change.plan else {}))
        now = max(time.time(), tenant.balance_at)
        return replace(
            tenant,
            name=change.name or tenant.name,
            plan=asdict(plan),
            balance=plan.carried_over(_balance(tenant, now), earlier),
            balance_at=now,
        )

    return describe_tenant(store.change(changed))


async def delete_tenant(service: Service, tenant_id: str, if_match: str | None) -> Erasure:
    store = service.store.tenant(tenant_id, operator_acting())
    tenant = await asyncio.to_thread(store.get)
    check_match(if_match, etag(tenant.id, tenant.revision))
    erasure = await asyncio.to_thread(store.delete)
    service.models.drop(lambda model: model.tenant_id == tenant_id)
    return await finish_erasure(service.store, erasure)


def describe_tenant(tenant: Tenant) -> TenantInfo:
    return TenantInfo.model_validate(asdict(tenant))


def create_key(store: TenantStore, new: NewKey) -> CreatedKey:
    expires_at = new.expires_at.timestamp() if new.expires_at else None
    key, secret = store.keys.create(new.name, new.role, expires_at)
    return CreatedKey(**dict(describe_key(key)), api_key=secret)


def revoke_key(caller: Caller, key_id: str) -> None:
    try:
        caller.store.keys.revoke(key_id, keep_an_admin=True)
    except LastAdminKey:
        detail = say(
            "No other admin key lasts as long as this one, so the tenant would be locked out."
            " First create an admin key that does not expire."
        )
        raise Conflict(detail, code="last_admin_key") from None


def describe_key(key: Key) -> KeyInfo:
    return KeyInfo.model_validate(asdict(key) | {"expired": key.expired})


def usage(caller: Caller) -> Usage:
    tenant = caller.store.get()
    now = {
        "tenant": tenant.id,
        "role": caller.key.role,
        "person": caller.key.name,
        "session": caller.session_id is not None,
        "balance": int(_balance(tenant, time.time())),
    }
    return Usage.model_validate(asdict(tenant) | now)


def _balance(tenant: Tenant, now: float) -> float:
    return Plan(**tenant.plan).refilled(tenant.balance, now - tenant.balance_at)
