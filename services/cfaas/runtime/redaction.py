"""What an audit record keeps after an erasure of rows, and after an anchor is deleted."""

import logging
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from pydantic_core import from_json, to_json

from cfaas.memory.subjects import Subject
from cfaas_tenants import REFUSAL, Record, Redact

DELETED = "[deleted]"
_LEARNED = "anchors.learned"
"""A fit writes these, and explains each change by its figures."""
_OF_ROWS = (
    "where",
    "key",
    "intervention",
    "versus",
    "grid",
    "assume",
    "outcome",
    "time",
    "rows",
    "file",
)
"""These fields hold a table's own names and values, whatever an anchor is called."""
_EDGE = r"(?!(?<=[a-z\d])[a-z\d]|(?<=\d)-\d)"
"""Not inside a Latin word, a number or a date. Unlike \\b, it holds between Chinese characters."""

log = logging.getLogger(__name__)


def redactor(scope: str, subject: Any) -> Redact:
    rule: Redact = (
        partial(_without_figures, Subject(**subject))
        if scope == "rows"
        else DeletedAnchor(subject).redact
    )

    def redact(record: Record) -> tuple[bytes, bytes] | None:
        try:
            return rule(record)
        except Exception:
            log.exception("Record %s could not be redacted, and is emptied", record.id)
            return None

    return redact


def _without_figures(subject: Subject, record: Record) -> tuple[bytes, bytes] | None:
    """The request stays unless it names the subject. Of a reply, only a refusal's code does."""
    if record.header.kind == _LEARNED or subject.is_named_in(document_of(record.request)):
        return None
    if b'"rows":' in (record.request or b""):
        return None  # New rows may describe the subject without naming it.
    refusal = document_of(record.reply) if record.header.kind == REFUSAL else None
    return record.request or b"", to_json({"code": refusal["code"]}) if refusal else b""


class DeletedAnchor:
    def __init__(self, id_and_names: Sequence[str]) -> None:
        self._id, longest_first = id_and_names[0], sorted(id_and_names, key=len, reverse=True)
        named = "|".join(map(re.escape, longest_first))
        self._names = re.compile(f"{_EDGE}(?:{named}){_EDGE}", re.IGNORECASE)

    def redact(self, record: Record) -> tuple[bytes, bytes]:
        stored = record.request or b"", record.reply or b""
        request, reply = map(document_of, stored)
        asked = reply.get("interpreted", request) if isinstance(reply, dict) else request
        listed = (
            [asked.get(key) for key in ("without", "ignore")] if isinstance(asked, dict) else []
        )
        is_named = self.cleaned(listed) != listed or record.header.kind == REFUSAL
        if not (is_named or self._id.encode() in b"".join(stored)):
            return stored
        # A change to the anchor itself lists it first, beside what a person told memory.
        is_change = record.header.kind.startswith("anchor.")
        if is_change and any(map(self._is_it, request.get("anchors", [])[:1])):
            request.pop("given", None)
        request, reply = self.cleaned(request), self.cleaned(reply)
        return stored[0] and to_json(request), stored[1] and to_json(reply)

    def _is_it(self, part: Any) -> bool:
        return isinstance(part, dict) and self._id in (part.get("id"), part.get("anchor"))

    def cleaned(self, part: Any) -> Any:
        if isinstance(part, dict):
            return {key: its if key in _OF_ROWS else self.cleaned(its) for key, its in part.items()}
        if isinstance(part, list):
            return [self.cleaned(one) for one in part if not self._is_it(one)]
        return self._names.sub(DELETED, part) if isinstance(part, str) else part


def document_of(payload: bytes | None) -> Any:
    """A refused request may be anything, and is then taken as text."""
    try:
        return from_json(payload or b"null", allow_inf_nan=False)
    except ValueError:
        return (payload or b"").decode(errors="replace")
