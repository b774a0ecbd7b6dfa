"""What a verified token's claims mean: who the person is, and their role in each tenant."""

from typing import Any

from cfaas.runtime.access import ROLES
from cfaas.runtime.provider import Claims
from cfaas.settings import Settings
from cfaas_tenants import Identity

NAME_CHARACTERS = 200


def identity_of(claims: Claims, settings: Settings) -> Identity:
    candidates = (settings.oidc_name_claim, "preferred_username", "name", "sub")
    name = next(name for claim in candidates for name in _values(claims, claim))
    printable = "".join(letter if letter.isprintable() else " " for letter in name)
    return Identity(claims["iss"], claims["sub"], printable[:NAME_CHARACTERS])


def roles_of(claims: Claims, settings: Settings) -> dict[str, str]:
    """For each tenant's id, the highest role that is granted."""
    granted: list[tuple[str, str]] = [
        (grant.tenant, grant.role)
        for grant in settings.oidc_grants
        if grant.value in _values(claims, grant.claim)
    ]
    if settings.oidc_tenant_claim:
        granted += [
            (tenant, role)
            for tenant in _values(claims, settings.oidc_tenant_claim)
            for role in _values(claims, settings.oidc_role_claim)
            if role in ROLES and tenant.isascii() and tenant.isprintable()
        ]
    return dict(sorted(granted, key=lambda pair: ROLES.index(pair[1])))


def _values(claims: Claims, name: str) -> list[str]:
    """A claim's texts. Dots lead into objects, unless a claim has the whole name, as a URL may."""
    if name == "email" and claims.get("email_verified") not in (True, "true"):
        return []  # Many providers let a person type any address.
    found: Any = claims
    for part in [name] if name in claims else name.split("."):
        found = found.get(part) if isinstance(found, dict) else None
    listed = found if isinstance(found, list) else [found]
    return [value for value in listed if value and isinstance(value, str)]
