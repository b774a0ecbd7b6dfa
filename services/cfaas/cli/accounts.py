"""`cfaas tenants`, `cfaas keys`, `cfaas people` and `cfaas usage`."""

from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from cfaas.cli.display import console, notices, print_json, show_rows
from cfaas.cli.options import AsJson
from cfaas.client import Client
from cfaas.errors import Unauthorized
from cfaas.schemas.accounts import KeyInfo
from cfaas.schemas.parsing import load_json
from cfaas.settings import load_settings

tenants = typer.Typer(help="Tenants and their plans, for the operator.", no_args_is_help=True)
keys = typer.Typer(help="A tenant's keys.", no_args_is_help=True)
people = typer.Typer(help="People who use single sign-on.", no_args_is_help=True)

Role = Annotated[str, typer.Option(help="viewer, editor or admin.")]
Expires = Annotated[str | None, typer.Option(help="Its last day in UTC, or a time with its zone.")]
DataDir = Annotated[
    Path | None, typer.Option(help="The server's, for its admin.key, if CFAAS_ADMIN_KEY is unset.")
]
_PLAN = 'Parts of a plan, in JSON: {"credits": 50000}'


@tenants.command("create")
def create_tenant(
    name: str,
    plan: Annotated[str, typer.Option(help=_PLAN)] = "{}",
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Create a tenant, and print its first key."""
    with _operator(data_dir) as operator:
        tenant = operator.request("POST", "/v1/tenants", {"name": name, "plan": load_json(plan)})
    _show_key(tenant, as_json)


@tenants.command("list")
def list_tenants(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Every tenant."""
    with _operator(data_dir) as operator:
        _show(list(operator.items("/v1/tenants")), as_json, "id", "name")


@tenants.command("plan")
def change_plan(
    tenant: Annotated[str, typer.Argument(help="An id from `cfaas tenants list`.")],
    plan: Annotated[str, typer.Argument(help=_PLAN)],
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Change a tenant's plan. It applies to the next question."""
    with _operator(data_dir) as operator:
        path = f"/v1/tenants/{quote(tenant, safe='')}"
        changed = operator.request("PATCH", path, {"plan": load_json(plan)})
    if as_json:
        print_json(changed)
    else:
        show_rows([{"Part": part, "Limit": limit} for part, limit in changed["plan"].items()])


@tenants.command("key")
def create_tenant_key(
    tenant: Annotated[str, typer.Argument(help="An id from `cfaas tenants list`.")],
    name: str,
    role: Role = "admin",
    expires: Expires = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Create a key for a tenant that has lost its own. Its audit trail records this."""
    with _operator(data_dir) as operator:
        key = operator.create_key(name, role, expires_at=expires, tenant=tenant)
    _show_key(key.model_dump(mode="json"), as_json)


@keys.command("create")
def create_key(
    name: str, role: Role = "viewer", expires: Expires = None, as_json: AsJson = False
) -> None:
    """Create a key for a person or a program, and print it."""
    with Client() as client:
        key = client.create_key(name, role, expires_at=expires)
    _show_key(key.model_dump(mode="json"), as_json)


@keys.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """Every key that has not been revoked."""
    with Client() as client:
        found = client.list_keys()
    if as_json:
        return print_json([key.model_dump(mode="json") for key in found])
    return show_rows(
        [
            {"Id": key.id, "Name": key.name, "Role": key.role, "Expires": _expiry(key)}
            for key in found
        ]
    )


@keys.command()
def revoke(key: Annotated[str, typer.Argument(help="An id from `cfaas keys list`.")]) -> None:
    """The key stops working at once. The last admin key is refused."""
    with Client() as client:
        client.revoke_key(key)


@people.command("list")
def list_people(as_json: AsJson = False) -> None:
    """Everyone who has come through the identity provider."""
    with Client() as client:
        _show([person.model_dump(mode="json") for person in client.people()], as_json, "id", "name")


@people.command()
def sign_out(
    person: Annotated[str, typer.Argument(help="An id from `cfaas people list`.")],
) -> None:
    """End all of a person's sessions at once."""
    with Client() as client:
        client.end_sessions(person)


def usage(as_json: AsJson = False) -> None:
    """Show the credits that are left, and those spent."""
    with Client() as client:
        used = client.usage()
    if as_json:
        return print_json(used)
    return console.print(
        f"{used.name} has {used.balance:,} of {used.plan.credits:,} credits,"
        f" and has spent {used.spent:,} on {used.answers:,} answers."
    )


def _operator(data_dir: Path | None) -> Client:
    settings = load_settings(data_dir=data_dir)
    if settings.admin_key:
        return Client(key=settings.admin_key.get_secret_value())
    if not settings.admin_key_file.exists():
        raise Unauthorized(
            f"There is no {settings.admin_key_file}. Set CFAAS_ADMIN_KEY, or give --data-dir."
        )
    return Client(key=settings.admin_key_file.read_text())


def _expiry(key: KeyInfo) -> str:
    if key.expires_at is None:
        return "never"
    return "expired" if key.expired else f"{key.expires_at:%Y-%m-%d}"


def _show_key(created: dict[str, Any], as_json: bool) -> None:
    """The key stands alone on standard output, so that a shell can capture it."""
    if as_json:
        return print_json(created)
    notices.print(f"Created {created['id']}. Keep its key: it is shown only once.")
    return print(created["api_key"])


def _show(items: list[dict[str, Any]], as_json: bool, *fields: str) -> None:
    if as_json:
        print_json(items)
    else:
        show_rows([{field.title(): item[field] for field in fields} for item in items])
