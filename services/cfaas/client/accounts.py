"""Keys, people and the audit trail."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, TypedDict, Unpack
from urllib.parse import quote

import httpx

from cfaas.client.connection import CSV, Connection
from cfaas.errors import InvalidInput, Unavailable
from cfaas.schemas.accounts import CreatedKey, KeyInfo
from cfaas.schemas.audit import AuditEntry
from cfaas.schemas.sign_in import PersonInfo

_NDJSON = "application/x-ndjson"
_MEDIA_TYPES = {".csv": CSV, ".ndjson": _NDJSON, ".jsonl": _NDJSON}


class Search(TypedDict, total=False):
    """An entry must meet all that are given. A date is a whole day in UTC."""

    person: str | None
    kind: str | None
    since: date | str | None
    until: date | str | None
    context: str | None
    context_id: str | None
    key_id: str | None
    trace_id: str | None
    order: Literal["newest", "oldest"]


class Accounts(Connection):
    """What a tenant's admin does."""

    def create_key(
        self,
        name: str,
        role: str = "viewer",
        *,
        expires_at: date | str | None = None,
        tenant: str | None = None,
    ) -> CreatedKey:
        """Its `api_key` is shown only here. The operator names the `tenant` that it is for."""
        path = "/v1/keys" if tenant is None else f"/v1/tenants/{quote(tenant, safe='')}/keys"
        new = {"name": name, "role": role, "expires_at": expires_at}
        return CreatedKey(**self.request("POST", path, new))

    def list_keys(self) -> list[KeyInfo]:
        """Those that have not been revoked."""
        return [KeyInfo(**item) for item in self.items("/v1/keys")]

    def revoke_key(self, key_id: str) -> None:
        """The last admin key is refused."""
        self.request("DELETE", f"/v1/keys/{quote(key_id, safe='')}")

    def people(self) -> list[PersonInfo]:
        """Everyone who has come through the identity provider."""
        return [PersonInfo(**item) for item in self.items("/v1/people")]

    def end_sessions(self, person_id: str) -> None:
        self.request("DELETE", f"/v1/people/{quote(person_id, safe='')}/sessions")

    def audit(self, **search: Unpack[Search]) -> Iterator[AuditEntry]:
        """The trail's entries, newest first. Pages are fetched as they are needed."""
        return (AuditEntry(**item) for item in self.items("/v1/audit", **_query(search)))

    def export_audit(self, file: str | Path, **search: Unpack[Search]) -> None:
        """Write the entries to a .csv or .ndjson file, whole or not at all."""
        file, query = Path(file), _query(search)
        if not (accept := _MEDIA_TYPES.get(file.suffix.lower())):
            raise InvalidInput(f"'{file}' must end in .csv or .ndjson.")
        self.request("GET", "/v1/audit", **query, limit=1)  # For its retries and typed refusals.
        download = self._http.stream("GET", "/v1/audit", params=query, headers={"Accept": accept})
        with TemporaryDirectory(prefix=".cfaas-", dir=file.parent) as scratch:
            draft = Path(scratch, file.name)
            try:
                with download as reply, draft.open("wb") as written:
                    written.writelines(reply.raise_for_status().iter_bytes())
            except httpx.HTTPError as error:
                detail = f"The export broke off ({error!r}), and nothing was written."
                raise Unavailable(detail, code="reply_lost") from error
            draft.replace(file)


def _query(search: Search) -> dict[str, Any]:
    return {
        name: value.isoformat() if isinstance(value, date) else value
        for name, value in search.items()
        if value is not None
    }
