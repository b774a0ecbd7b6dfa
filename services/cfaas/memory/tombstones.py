"""All that a deleted anchor leaves: salted hashes, by which detection knows to skip it."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from cfaas.engine.ports import Event
from cfaas.memory.anchor import Anchor
from cfaas.memory.footprints import Footprint
from cfaas.memory.locator import EventLocator
from cfaas.schemas.common import Comparison, Where


class Tombstone(BaseModel):
    times: list[str]
    entities: dict[str, list[str]]
    """Values by entity column. A column that is absent is not limited."""
    outcome: str | None


class Tombstones:
    """A context's tombstones. `salt` is the context's own."""

    def __init__(
        self, salt: str, entity_columns: Sequence[str], stones: Iterable[Tombstone] = ()
    ) -> None:
        self._salt, self._entity_columns = salt, entity_columns
        self._by_time: dict[str, list[Tombstone]] = defaultdict(list)
        for stone in stones:
            for time in stone.times:
                self._by_time[time].append(stone)

    def tombstone_for(self, anchor: Anchor, locator: EventLocator | None) -> Tombstone:
        dates = anchor.start, anchor.end, anchor.reversed_on
        times = [time for time in dates if time is not None]
        if locator and (footprint := locator.of(anchor)):
            steps = list(footprint.shape.core)
            if footprint.shape.end is not None and footprint.shape.kind != "spike":
                steps.append(footprint.shape.end + 1)  # Its end would be seen as a jump.
            times += _labels(locator, steps)
        return Tombstone(
            times=sorted({self._hash(time) for time in times}),
            entities=self._entities(anchor.where),
            outcome=anchor.outcome and self._hash(anchor.outcome),
        )

    def match(self, event: Event, footprint: Footprint, locator: EventLocator) -> bool:
        if not self._by_time:
            return False
        entities, outcome = self._entities(event.where), event.outcome and self._hash(event.outcome)
        return any(
            (not outcome or stone.outcome in (None, outcome))
            and all(_mostly_in(entities.get(name), its) for name, its in stone.entities.items())
            for time in _labels(locator, footprint.shape.core)
            for stone in self._by_time.get(self._hash(time), ())
        )

    def _entities(self, where: Where | None) -> dict[str, list[str]]:
        return {
            self._hash(name): sorted(map(self._hash, test if isinstance(test, list) else [test]))
            for name, test in (where or {}).items()
            if name in self._entity_columns and not isinstance(test, Comparison)
        }

    def _hash(self, value: object) -> str:
        text = json.dumps([self._salt, str(value).casefold()])
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def _labels(locator: EventLocator, steps: Iterable[int]) -> list[int | str]:
    return [locator.label(step) for step in steps if 0 <= step < len(locator.calendar.times)]


def _mostly_in(seen: list[str] | None, deleted: list[str]) -> bool:
    return seen is not None and 2 * len(set(seen).intersection(deleted)) >= len(seen)
