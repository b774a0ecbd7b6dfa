"""The audit trail as a file, written a page at a time."""

import json
import math
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

import polars as pl

from cfaas.runtime.access import Caller
from cfaas.runtime.service import Service
from cfaas.schemas.audit import AuditEntry, AuditFilter
from cfaas.usecases.auditing import read_trail, shortened
from cfaas.usecases.scores import as_csv

PAGE = 200
DETAIL_CHARACTERS = 2000

_NUMBERS = ("position", "charged", "model_version", "memory_version")
_COLUMNS = (
    *("position", "at", "person", "kind", "context", "question", "detail", "charged", "erased"),
    *("redacted", "id", "key_id", "context_id", "trace_id", "model_version", "memory_version"),
)
_TYPES = dict.fromkeys(_NUMBERS, pl.Int64) | dict.fromkeys(("erased", "redacted"), pl.Boolean)


class Format(NamedTuple):
    suffix: str
    head: bytes
    lines: Callable[[list[AuditEntry]], bytes]


async def export_trail(
    service: Service, caller: Caller, wanted: AuditFilter, form: Format, most: int | None
) -> AsyncIterator[bytes]:
    """The entries that match now. The first page is read here, so that it can still be refused."""
    cursor, left, length = wanted.cursor, most or math.inf, None

    def next_page() -> bytes:
        nonlocal cursor, left, length
        store = caller.renewed().store  # A revoked key does not finish its download.
        length = length or store.audit.length()
        asked = wanted.model_copy(update={"cursor": cursor, "limit": min(PAGE, left)})
        page = read_trail(store, asked, through=length)
        left -= len(page.items)
        cursor = page.next_cursor if left else None
        return form.lines(page.items)

    async def chunks(first: bytes) -> AsyncIterator[bytes]:
        yield form.head + first
        while cursor:
            yield await service.errand(caller, next_page)

    return chunks(await service.errand(caller, next_page))


def _ndjson(entries: list[AuditEntry]) -> bytes:
    return "".join(f"{entry.model_dump_json()}\n" for entry in entries).encode()


def _csv(entries: list[AuditEntry]) -> bytes:
    rows = [
        entry.model_dump(mode="json", include=set(_COLUMNS)) | {"detail": _detail(entry)}
        for entry in entries
    ]
    table = pl.DataFrame(rows, {name: _TYPES.get(name, pl.String) for name in _COLUMNS})
    return as_csv(table).partition(b"\n")[2]


def _detail(entry: AuditEntry) -> str | None:
    """An answer's summary, a refusal's cause, or what was changed."""
    result = entry.result if isinstance(entry.result, dict) else {}
    told = result.get("summary") or result.get("detail") or result.get("code")
    if not (told or entry.question or entry.request is None):
        told = json.dumps(entry.request, ensure_ascii=False)
    return shortened(told, DETAIL_CHARACTERS)


FORMATS = {
    # The byte-order mark tells Excel that this is UTF-8.
    "text/csv": Format("csv", f"\ufeff{','.join(_COLUMNS)}\n".encode(), _csv),
    "application/x-ndjson": Format("ndjson", b"", _ndjson),
}
