"""Who a bearer is, by a key or by the identity provider's token, and the console's sign-in."""

import asyncio
import secrets
from contextlib import suppress
from dataclasses import asdict

from cfaas import telemetry
from cfaas.errors import Conflict, Forbidden, NotFound, Unauthorized
from cfaas.messages import ITEMS, say
from cfaas.runtime.access import Caller, Operator, is_operators
from cfaas.runtime.claims import identity_of, roles_of
from cfaas.runtime.provider import Claims, Provider
from cfaas.runtime.service import Service
from cfaas.schemas.sign_in import PersonInfo, Session, SignedIn, SignInCode, SignInStart
from cfaas.settings import Settings
from cfaas_budget import Plan
from cfaas_tenants import Actor, Identity, Key, Missing, Store, Tenant, TenantStore


async def authenticate(service: Service, secret: str, tenant_id: str | None) -> Caller | Operator:
    """`tenant_id` chooses among a token's tenants. Any other bearer must belong to it."""
    provider = service.provider
    if provider and secret.count(".") == 2 and not is_operators(service.settings.admin_key, secret):
        claims = await provider.claims(secret)
        return await asyncio.to_thread(_bearer, service.store, provider.settings, claims, tenant_id)
    who = await asyncio.to_thread(service.identify, secret)
    if isinstance(who, Caller) and who.session_id and not provider:
        raise Unauthorized(_off())
    if isinstance(who, Caller) and tenant_id not in (None, who.tenant.id):
        raise Forbidden(say("The key is not of the tenant that the header Cfaas-Tenant names."))
    return who


async def start(service: Service, redirect_uri: str) -> SignInStart:
    """Nothing is stored, so any Gateway can finish it."""
    state, verifier = secrets.token_urlsafe(16), secrets.token_urlsafe(32)
    url = await _provider(service).authorization_url(redirect_uri, state, verifier)
    return SignInStart(url=url, state=state, verifier=verifier)


async def finish(service: Service, given: SignInCode, address: str) -> SignedIn:
    provider = _provider(service)
    service.sign_in_throttle.count(address)  # First, since each try is a call to the provider.
    claims = await provider.redeem(given.code, given.verifier, given.redirect_uri)
    return await asyncio.to_thread(_open_sessions, service.store, provider.settings, claims)


def sign_out(caller: Caller) -> None:
    if not caller.session_id:
        detail = say("This is a key or a token, and not a session, so it cannot be signed out.")
        raise Conflict(detail, code="not_a_session")
    caller.store.people.sign_out(caller.key.id, caller.session_id)


def describe_person(person: Key) -> PersonInfo:
    return PersonInfo.model_validate(asdict(person))


def _bearer(store: Store, settings: Settings, claims: Claims, tenant_id: str | None) -> Caller:
    identity, places = identity_of(claims, settings), _places(store, settings, claims, tenant_id)
    if len(places) > 1:
        raise Forbidden(
            say(
                "The token has a role in several tenants. Name one in the header Cfaas-Tenant:"
                " {tenants}.",
                tenants=ITEMS.join(tenant.id for tenant, _ in places),
            ),
            code="tenant_needed",
        )
    ((tenant, role),) = places
    handle = _acting(store, tenant, identity)
    return Caller(handle.people.admit(identity, role), Plan(**tenant.plan), tenant, handle)


def _open_sessions(store: Store, settings: Settings, claims: Claims) -> SignedIn:
    identity, seconds = identity_of(claims, settings), settings.oidc_session_hours * 3600
    sessions = []
    for tenant, role in _places(store, settings, claims):
        session, secret = _acting(store, tenant, identity).people.sign_in(identity, role, seconds)
        place = {"api_key": secret, "tenant": tenant.id, "tenant_name": tenant.name}
        sessions.append(Session.model_validate(asdict(session) | place))
    return SignedIn(person=identity.name, sessions=sessions)


def _places(
    store: Store, settings: Settings, claims: Claims, only: str | None = None
) -> list[tuple[Tenant, str]]:
    """Each tenant that the person has a role in, with that role. There is at least one."""
    places = []
    for tenant_id, role in sorted(roles_of(claims, settings).items()):
        if only in (None, tenant_id):
            with suppress(Missing):  # A grant may outlive its tenant.
                places.append((store.tenant(tenant_id).get(), role))
    if not places:
        name = identity_of(claims, settings).name
        detail = say("{name} has no role here. Ask the operator for one.", name=name)
        raise Forbidden(detail, code="no_role")
    return places


def _acting(store: Store, tenant: Tenant, identity: Identity) -> TenantStore:
    return store.tenant(tenant.id, Actor(identity.id_in(tenant.id), telemetry.trace_id()))


def _provider(service: Service) -> Provider:
    if not service.provider:
        raise NotFound(_off(), code="sso_off")
    return service.provider


def _off() -> str:
    return say("Single sign-on is off on this server. Use a key.")
