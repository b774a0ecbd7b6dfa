"""An anchor as memory keeps it."""

import hashlib
import json
from typing import Any

from cfaas.engine.ports import Detection, Event
from cfaas.messages import template
from cfaas.schemas.anchors import AnchorInfo
from cfaas.schemas.spec import Spec

FIT = "fit"
"""The author of the changes that no person made."""
PLACE = ("start", "end", "shape", "where", "outcome")
"""The fields that say where an event lies. Changing one calls for a new measurement."""
SURE = 0.95
"""The confidence at which the data show an effect. It matches the answers' 95% intervals."""


class Anchor(AnchorInfo):
    """Treated as immutable: a change makes a copy."""

    revision: int = 1
    """Counts every write. A fresh measurement is a new revision of the same version."""
    sigmas: float | None = None
    half_life: float | None = None
    curated: bool = False
    """A person has named, typed or annotated it, so no fit rewrites its words."""
    restored: bool = False
    """A person has rolled back its being superseded, so no fit does that again."""
    named_effect: float | None = None
    """The size that a detected anchor's name tells."""
    votes: dict[str, bool] = {}  # noqa: RUF012
    """By answer: whether it was useful."""
    renewed: int | str | None = None
    """The table's last time when it last proved useful."""
    data_version: int = 0
    """Of the streamed rows in which it was first seen."""

    def changed(self, **fields: Any) -> "Anchor":
        return self.model_copy(update=fields)

    @property
    def vouched(self) -> bool:
        return self.origin == "declared" or self.confirmed or self.pinned

    @property
    def tended(self) -> bool:
        """Whether a person has put anything into it, which hindsight must then not discard."""
        return self.vouched or self.defended or self.muted or self.weight != 1

    @property
    def defended(self) -> bool:
        """Whether a person has made it an event of its own, which no declaration replaces."""
        return self.curated or self.restored

    @property
    def has_own_evidence(self) -> bool:
        return any(effect.basis in ("own course", "controls") for effect in self.effects.values())

    def is_told_by(self, event: Event) -> bool:
        """Whether a fit that was told `event` knows of every correction to this anchor's place."""
        if event.detection or self.origin == "detected":
            return event.detection is not None and self.origin == "detected"
        said = {name: getattr(self, name) for name in PLACE}
        said["shape"] = None if self.shape_estimated else self.shape
        if event.reversal and self.end is None and said["shape"] in (None, "shift"):
            del said["end"], said["shape"]
        return all(getattr(event, name) == part for name, part in said.items())

    @property
    def claim(self) -> Event:
        """What a fit should be told of it. A declared shift's reversal is sought anew each time."""
        if self.origin == "declared":
            shape, half_life, detection = None if self.shape_estimated else self.shape, None, None
        else:
            shape, half_life = self.shape, self.half_life
            detection = Detection(
                name="",
                effect=self.effect or 0,
                sigmas=self.sigmas or 0,
                score=self.score or 0,
                confidence=self.confidence,
                trigger=self.trigger,
                children=self.children,
                recurs=self.recurs,
            )
        return Event(
            id=self.id,
            start=self.start,
            end=self.end,
            shape=shape,
            half_life=half_life,
            where=self.where,
            outcome=self.outcome,
            type=self.type,
            detection=detection,
        )


class Meanings:
    """What a spec says that each field means, for hashing the schema that an anchor rests on."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._learned = spec.learned_outcomes()
        self._hashes: dict[frozenset[str], str] = {}

    def fields_of(self, anchor: Anchor) -> frozenset[str]:
        outcomes = [anchor.outcome] if anchor.outcome else anchor.effects or self._learned
        trigger = [anchor.trigger.variable] if anchor.trigger else []
        return frozenset([*outcomes, *(anchor.where or ()), *trigger])

    def hash_of(self, anchor: Anchor) -> str:
        fields = self.fields_of(anchor)
        if fields not in self._hashes:
            meant = [self._spec.time_column, [(name, self.of(name)) for name in sorted(fields)]]
            self._hashes[fields] = hashlib.sha256(json.dumps(meant).encode()).hexdigest()[:16]
        return self._hashes[fields]

    def stamped(self, anchor: Anchor) -> Anchor:
        return anchor.changed(schema_hash=self.hash_of(anchor))

    def outdate(self, anchor: Anchor) -> bool:
        return anchor.schema_hash != self.hash_of(anchor)

    def of(self, name: str) -> object:
        if (variable := self._spec.variables.get(name)) is None:
            return name in self._spec.columns
        return variable.kind, variable.unit, variable.meaning, variable.formula


def gone_stale(anchors: list[Anchor], spec: Spec) -> list[Anchor]:
    """The active anchors that rest on a field whose meaning has changed, as stale versions."""
    meanings, why = (
        Meanings(spec),
        template("A field that it rests on changed its kind, unit or meaning."),
    )
    return [
        next_version(anchor, FIT, why, state="stale")
        for anchor in anchors
        if anchor.state == "active" and meanings.outdate(anchor)
    ]


def next_version(anchor: Anchor, by: str, why: str, **fields: Any) -> Anchor:
    counts = {"version": anchor.version + 1, "revision": anchor.revision + 1}
    return anchor.changed(**fields, **counts, by=by, why=why)
