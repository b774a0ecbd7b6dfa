"""Which anchors an answer may use, and which it cites: eligibility first, and only then rank."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from cfaas.engine.ports import EventWeights, Place
from cfaas.errors import InvalidInput, json_pointer, suggest
from cfaas.language import Events, events_of
from cfaas.memory.anchor import Anchor, Meanings
from cfaas.memory.decay import Worth, appraise
from cfaas.memory.footprints import Footprint
from cfaas.memory.index import Index
from cfaas.memory.reconcile import FitResult
from cfaas.messages import say
from cfaas.schemas.question import Question
from cfaas.schemas.review import Drift
from cfaas.schemas.spec import Spec
from cfaas_compute.arrays import Floats, Ints

LOCAL = 0.75
"""An anchor on some entities ranks at this share of one on all, as it explains fewer rows."""
SUGGESTED_FROM = 500
"""A misspelt name is compared with this many, which bounds the time that a refusal takes."""


@dataclass(frozen=True, slots=True)
class EligibleAnchor:
    """An eligible anchor that the model has fitted, at `position` among its events."""

    anchor: Anchor
    position: int
    footprint: Footprint
    worth: Worth
    episodes: int
    """How many eligible anchors have its type."""
    reasons: dict[tuple[str, str], str] = field(default_factory=dict, compare=False)
    """Why it is cited, by occasion and language, once that has been put in words."""

    @property
    def priority(self) -> float:
        reach = 1 if self.footprint.series is None else LOCAL
        return self.worth.value * self.anchor.weight * reach * (1 + math.log(self.episodes) / 8)


def is_eligible(anchor: Anchor, spec: Spec, meanings: Meanings) -> bool:
    """The tests that hold for every question. The index tests scope and validity for each."""
    believed = anchor.vouched or anchor.confidence >= spec.memory.min_confidence
    wanted = not anchor.muted and anchor.weight > 0
    return anchor.state == "active" and wanted and believed and not meanings.outdate(anchor)


class Memory:
    """One version of a context's memory, laid over one model. It never changes."""

    def __init__(
        self,
        version: int,
        anchors: Sequence[Anchor],
        spec: Spec,
        fit: FitResult | None,
        type_weights: Mapping[str, float] | None = None,
        drift: Sequence[Drift] = (),
    ) -> None:
        """`spec` is the context's now, which may be newer than the fit's."""
        self.version, self.anchors, self.spec, self.drift = version, anchors, spec, drift
        events = fit.events if fit else ()
        self._positions = {measured.event.id: at for at, measured in enumerate(events)}
        self._rules = tuple(spec.memory.rules)
        eligible = self._find_eligible(fit, type_weights or {}) if fit else []
        self.eligible = sorted(
            eligible, key=lambda one: (not one.anchor.pinned, -one.priority, one.position)
        )
        self._weights = np.zeros(len(events), np.float32)
        for entry in eligible:
            self._weights[entry.position] = entry.anchor.weight
        self._ranks = np.zeros(len(events), int)
        self._ranked = np.array([entry.position for entry in self.eligible], int)
        self._ranks[self._ranked] = np.arange(len(eligible))
        self._priorities = np.array([entry.priority for entry in self.eligible])
        self._pinned = sum(entry.anchor.pinned for entry in eligible)
        self._index = Index(
            [(one.footprint, events[one.position].effects) for one in self.eligible],
            fit.spec if fit else spec,
        )

    @cached_property
    def named(self) -> list[Anchor]:
        """Those that a question may name."""
        return [anchor for anchor in self.anchors if anchor.state != "superseded"]

    @cached_property
    def words(self) -> Events:
        """What a query may call them."""
        return events_of(self.named)

    def with_names(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """A request's fields for a person to read, with each anchor's name in place of its id."""

        def name(given: str) -> str:
            return next(
                (one.name for one in self._bearers.get(given, ()) if one.id == given), given
            )

        listed = filter(fields.get, ("without", "ignore"))
        return {**fields, **{field: list(map(name, fields[field])) for field in listed}}

    def event_weights(self, question: Question) -> EventWeights:
        weights, ignored = self._weights, self._select(question.ignore, "ignore")
        if ignored:
            weights = weights.copy()
            weights[list(ignored)] = 0
        without = self._select(question.without, "without")
        return EventWeights(weights, (self.version, ignored), self._rules, without)

    def shortlist(self, told: EventWeights, place: Place, outcome: str, limit: int) -> Ints:
        """The positions of the best `limit` eligible anchors that bear on these rows."""
        found = self._ranked[self._index.find(place, outcome)]
        if told.weights is not self._weights:
            found = found[told.weights[found] > 0]
        if told.without:
            # Lags carry a removed event past its own dates, so it bears on any rows.
            named = np.array([at for at in told.without if told.weights[at] > 0], int)
            found = np.r_[named, found[~np.isin(found, named)]]
        return found[:limit]

    def best(self, told: EventWeights, found: Ints, relevance: Floats, limit: int) -> Ints:
        """Places in `found`: the named, then the pinned, then by relevance × priority."""
        ranks = self._ranks[found]
        named = np.isin(found, told.without) if told.without else np.zeros(len(found), bool)
        order = np.lexsort((-relevance * self._priorities[ranks], ranks >= self._pinned, ~named))
        return order[(relevance[order] > 0) | named[order]][:limit]

    def eligible_at(self, position: int) -> EligibleAnchor:
        return self.eligible[int(self._ranks[position])]

    def _find_eligible(
        self, fit: FitResult, type_weights: Mapping[str, float]
    ) -> list[EligibleAnchor]:
        meanings = Meanings(self.spec)
        placed = [
            (anchor, footprint)
            for anchor in self.anchors
            if (at := self._positions.get(anchor.id)) is not None
            if is_eligible(anchor, self.spec, meanings)
            if anchor.is_told_by((seen := fit.events[at]).event)
            if (footprint := fit.locator.of_event(seen.event, seen.shape, seen.half_life))
        ]
        worths = appraise(placed, fit.locator, self.spec.memory, type_weights)
        episodes = Counter(anchor.type for anchor, _ in placed if anchor.type)
        return [
            EligibleAnchor(one, self._positions[one.id], its, worth, episodes[one.type or ""] or 1)
            for (one, its), worth in zip(placed, worths, strict=True)
        ]

    def _select(self, names: list[str] | None, field: str) -> tuple[int, ...]:
        positions: set[int] = set()
        for number, name in enumerate(names or ()):
            pointer = json_pointer(field, number)
            anchors = self._bearers.get(name) or self._bearers.get(name.casefold())
            if not anchors:
                hint = suggest(name, (anchor.name for anchor in self.named[:SUGGESTED_FROM]))
                detail = say("There is no anchor '{name}'. {hint}", name=name, hint=hint)
                raise InvalidInput(detail, code="unknown_anchor", pointer=pointer)
            fitted = {self._positions[one.id] for one in anchors if one.id in self._positions}
            if not fitted and field == "without":
                detail = say(
                    "'{name}' has no fitted effect to remove. {mend}",
                    name=name,
                    mend=_unfitted(anchors[0]),
                )
                raise InvalidInput(detail, code="anchor_not_fitted", pointer=pointer)
            positions |= fitted
        return tuple(sorted(positions))

    @cached_property
    def _bearers(self) -> dict[str, list[Anchor]]:
        """By id or name. A superseded anchor stands for the one that replaced it."""
        bearers = defaultdict(list)
        for anchor in self.named:
            bearers[anchor.id].append(anchor)
            bearers[anchor.name.casefold()].append(anchor)
        for anchor in self.anchors:
            if heirs := bearers.get(anchor.superseded_by or ""):
                bearers.setdefault(anchor.id, heirs)
                bearers.setdefault(anchor.name.casefold(), heirs)
        return dict(bearers)


def _unfitted(anchor: Anchor) -> str:
    if anchor.reverses:
        return say(
            "It is the end of the shift {reverses}, so name that one.", reverses=anchor.reverses
        )
    if anchor.conflicts:
        return say("It repeats {conflict}, so name that one.", conflict=anchor.conflicts[0])
    return say("Wait for its job, or check that the table has its dates and scope.")
