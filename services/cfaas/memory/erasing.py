"""What an erasure takes from memory, and which texts lead to a deleted anchor."""

import json
from collections.abc import Iterable, Sequence

from cfaas.memory.anchor import Anchor
from cfaas.memory.editing import NOT_DETECTED
from cfaas.memory.subjects import SHORTEST_NAME, Subject
from cfaas.schemas.answer import Answer
from cfaas.schemas.spec import Spec


def after_erasure(anchor: Anchor, subject: Subject) -> Anchor | None:
    """Without the subject, and without all that was worked out from the rows.

    None if it was about the subject alone. One that also lists others stays for them.
    """
    told_by_rows = anchor.origin == "detected" and not anchor.curated
    plain = {"name": f"Event at {anchor.start}", "type": None, "note": None, "why": ""}
    anchor = anchor.changed(**NOT_DETECTED, effect=None, effects={}, named_effect=None)
    fields = anchor.model_dump() | ({"name": plain["name"]} if told_by_rows else {})
    before = anchor.model_dump()["where"] or {}
    if (where := subject.narrowed(before)) is None or subject.is_named_in({"where": where}):
        return None
    naming = {field: blank for field, blank in plain.items() if subject.is_named_in(fields[field])}
    if naming and where == before:
        return None
    return Anchor.model_validate(fields | naming | {"where": where or None})


def mentions_of(history: Sequence[Anchor], others: Iterable[Anchor], spec: Spec) -> list[str]:
    """Its id, and each name that it had, but for one that unrelated answers would hold too."""
    common = [json.dumps(Answer.model_json_schema()), spec.model_dump_json()]
    text = "\n".join([*common, *(other.name for other in others)]).casefold()
    names = {version.name for version in history}
    own = (name for name in names if name.casefold() not in text)
    return [history[0].id, *sorted(name for name in own if len(name.encode()) >= SHORTEST_NAME)]
