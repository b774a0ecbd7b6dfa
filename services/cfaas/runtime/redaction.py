"""What an audit record keeps after an erasure of rows, and after an anchor is deleted."""

import re
from functools import partial
from typing import Any

from pydantic_core import from_json, to_json

from cfaas.memory.subjects import Subject
from cfaas_tenants import REFUSAL, Record, Redact

DELETED = "[deleted]"
_LEARNED = "anchors.learned"
"""A fit writes these, and explains each change by its figures."""


def redactor(scope: str, subject: Any) -> Redact:
    if scope == "rows":
        return partial(_without_figures, Subject(subject or {}))
    longest_first = sorted(subject, key=len, reverse=True)
    texts = re.compile("|".join(map(re.escape, longest_first)), re.IGNORECASE)
    return partial(_without_anchor, subject[0], texts)


def _without_figures(subject: Subject, record: Record) -> tuple[bytes, bytes] | None:
    """The request stays unless it names the subject. Of a reply, only a refusal's code does."""
    if record.header.kind == _LEARNED or subject.is_named_in(document_of(record.request)):
        return None
    refusal = document_of(record.reply) if record.header.kind == REFUSAL else None
    return record.request or b"", to_json({"code": refusal["code"]}) if refusal else b""


def _without_anchor(anchor_id: str, texts: re.Pattern[str], record: Record) -> tuple[bytes, bytes]:
    is_change = record.header.kind.startswith("anchor.")

    def is_it(part: Any) -> bool:
        return isinstance(part, dict) and part.get("id") == anchor_id

    def cleaned(part: Any) -> Any:
        if isinstance(part, dict):
            # A change to the anchor itself lists it first, beside what a person told memory.
            own = is_change and "given" in part and any(map(is_it, part["anchors"][:1]))
            return {cleaned(k): cleaned(v) for k, v in part.items() if not (own and k == "given")}
        if isinstance(part, list):
            return [cleaned(one) for one in part if not is_it(one)]
        return texts.sub(DELETED, part) if isinstance(part, str) else part

    def payload(written: bytes | None) -> bytes:
        before = document_of(written)
        return written or b"" if (after := cleaned(before)) == before else to_json(after)

    return payload(record.request), payload(record.reply)


def document_of(payload: bytes | None) -> Any:
    """A refused request may be anything, and is then taken as text."""
    try:
        return from_json(payload or b"null", allow_inf_nan=False)
    except ValueError:
        return (payload or b"").decode(errors="replace")
