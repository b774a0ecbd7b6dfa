"""What an erasure takes from memory, and which texts lead to a deleted anchor."""

import json
import re
from collections.abc import Iterable, Sequence

from cfaas.memory.anchor import Anchor
from cfaas.memory.editing import NOT_DETECTED
from cfaas.schemas.answer import Answer
from cfaas.schemas.common import Comparison, Where
from cfaas.schemas.spec import Spec

SHORTEST_NAME = 4
"""In bytes. A shorter name is found inside ids and other words."""
_EDGE = r"(?!(?<=[a-z])[a-z]|(?<=\d)\d)"
"""Not inside a Latin word or a number. Unlike \\b, it holds between Chinese characters."""


def outlives(history: Sequence[Anchor], where: Where) -> bool:
    """Whether an anchor stays once these rows are erased. The refit detects the others anew."""
    erased = _values(where)
    words = [value for _, value in erased if len(value.encode()) >= SHORTEST_NAME]
    mention = re.compile(f"{_EDGE}(?:{'|'.join(map(re.escape, words))}){_EDGE}")

    def tells_of_them(anchor: Anchor) -> bool:
        said = "\n".join(filter(None, (anchor.name, anchor.type, anchor.note, anchor.why)))
        if erased & _values(anchor.where or {}) or (words and mention.search(said.casefold())):
            return True
        # Detection took its scope from the rows, so the scope may be all that is left of them.
        scope = anchor.where if anchor.origin == "detected" else None
        return bool(scope and not _apart(scope, where))

    return history[-1].tended and not any(map(tells_of_them, history))


def unmeasured(anchor: Anchor) -> Anchor:
    """Without all that was worked out from the rows, as a detected anchor's name was."""
    told_by_rows = anchor.origin == "detected" and not anchor.curated
    name = f"Event at {anchor.start}" if told_by_rows else anchor.name
    return anchor.changed(**NOT_DETECTED, name=name, effect=None, effects={})


def mentions_of(history: Sequence[Anchor], others: Iterable[Anchor], spec: Spec) -> list[str]:
    """Its id, and each name that it had, but for one that unrelated answers would hold too."""
    common = [json.dumps(Answer.model_json_schema()), spec.model_dump_json()]
    text = "\n".join([*common, *(other.name for other in others)]).casefold()
    names = {version.name for version in history}
    own = (name for name in names if name.casefold() not in text)
    return [history[0].id, *sorted(name for name in own if len(name.encode()) >= SHORTEST_NAME)]


def _apart(one: Where, other: Where) -> bool:
    """Whether no row can match both. Values of unlike types, such as 7 and "7", might."""
    ours, theirs = _listed(one), _listed(other)
    return any(
        set(ours[column]).isdisjoint(theirs[column])
        and len(set(map(type, [*ours[column], *theirs[column]]))) == 1
        for column in ours.keys() & theirs.keys()
    )


def _values(where: Where) -> set[tuple[str, str]]:
    listed = _listed(where).items()
    return {(column, str(value).casefold()) for column, values in listed for value in values}


def _listed(where: Where) -> dict[str, Sequence[object]]:
    return {
        column: test if isinstance(test, list) else [test]
        for column, test in where.items()
        if not isinstance(test, Comparison)
    }
