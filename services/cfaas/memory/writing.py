"""What a fit is told. Each sighting is added, updates an anchor, is merged into one, or ignored."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from cfaas.engine.calendar import Calendar, read_calendar
from cfaas.memory.anchor import Anchor
from cfaas.memory.atlas import Atlas, Footprint, Footprints, precedes_table, step_at
from cfaas.memory.conflicts import rivals_among
from cfaas.memory.lessons import may_lend
from cfaas.memory.reversals import CANCELS, UNDOES, Shift, reversals
from cfaas.memory.tombstones import Graveyard
from cfaas.schemas.events import Event, Locate
from cfaas.schemas.spec import Spec
from cfaas_compute.events.shapes import SLACK

MOST_DETECTED = 300
"""On one series, since a joint fit's time grows with the cube of its events."""

Placed = tuple[Event, Footprint]


@dataclass(frozen=True)
class Briefing:
    """Memory as a fit job found it."""

    anchors: Sequence[Anchor]
    graveyard: Graveyard = field(repr=False)
    calendar: Calendar = field(repr=False)
    new_id: Callable[[], str] = field(repr=False)

    @classmethod
    def of(
        cls,
        anchors: Sequence[Anchor],
        graveyard: Graveyard,
        spec: Spec,
        table: pl.DataFrame,
        new_id: Callable[[], str],
    ) -> "Briefing | None":
        """None for a table with no time column."""
        if spec.time_column is None:
            return None
        calendar, _ = read_calendar(table[spec.time_column], most_ahead=max(SLACK.values()))
        return cls(anchors, graveyard, calendar, new_id)

    @property
    def declared(self) -> list[Event]:
        return [anchor.claim for anchor in self._claims]

    def admit(self, sighted: Sequence[Event], locate: Locate) -> list[Event]:
        atlas = Atlas(self.calendar, locate)
        repeats = {pair.junior.id for pair in rivals_among(self._claims, atlas) if pair.repeated}
        declared = [
            (anchor.claim, footprint)
            for anchor in self._claims
            if anchor.id not in repeats and (footprint := atlas.of(anchor))
        ]
        accounted = Footprints(declared)
        placed = [
            (event, footprint)
            for event in sighted
            if (footprint := atlas.of_event(event))
            and not self.graveyard.buries(event, footprint, atlas)
        ]
        # A shift that a declared event accounts for may still end an earlier one.
        kept = [one for one in placed if one[0].shape == "shift" or not accounted.covering(one[1])]
        identified = self._but_faint_reversals(self._identified(kept, atlas))
        detected: list[Placed] = []
        endings = self._endings(identified, atlas)
        for event, footprint in identified:
            is_spoken_for = event.only_ends or accounted.covering(footprint)
            (endings if is_spoken_for else detected).append((event, footprint))
        detected += self._tended(identified, accounted, atlas)
        endings = [one for one in endings if self._may_end(one[0], accounted.covering(one[1]))]
        events = self._with_reversals(declared + self._within_limit(detected), endings, atlas)
        return self._with_standing(events)

    @property
    def _claims(self) -> list[Anchor]:
        return [
            anchor
            for anchor in self.anchors
            if anchor.origin == "declared" and anchor.state != "superseded"
            if not precedes_table(anchor, self.calendar)
        ]

    def _identified(self, fresh: list[Placed], atlas: Atlas) -> list[Placed]:
        """The surest sighting of a known anchor takes its id, whatever its shape has become."""
        detected = (anchor for anchor in self.anchors if anchor.origin == "detected")
        known = Footprints((anchor, atlas.of(anchor)) for anchor in detected)
        taken: set[str] = set()
        identified = []
        for event, footprint in sorted(fresh, key=lambda one: -_strength(one[0])):
            same = [
                (not anchor.tended, abs(its.shape.start - footprint.shape.start), anchor.id, anchor)
                for anchor, its in known.overlapping(footprint)
                if anchor.id not in taken and (its.covers(footprint) or footprint.covers(its))
            ]
            update: dict[str, str | None] = {"id": self.new_id()}
            if same and (anchor := min(same)[-1]):
                update = {"id": anchor.id, **({"type": anchor.type} if anchor.curated else {})}
                taken.add(anchor.id)
            identified.append((event.model_copy(update=update), footprint))
        return identified

    def _but_faint_reversals(self, sighted: list[Placed]) -> list[Placed]:
        """A glimpse that is too small to end a shift counts as none, if a surer one ended it."""
        known = {anchor.id: anchor for anchor in self.anchors}

        def is_faint(event: Event) -> bool:
            anchor, seen = known.get(event.id), event.sighting
            ended = known.get(anchor.reverses or "") if anchor else None
            if not (anchor and seen and ended and ended.effect) or event.shape != "shift":
                return False
            is_small = abs(seen.effect) < UNDOES[0] * abs(ended.effect)
            return is_small and _strength(event) < _strength(anchor.claim)

        return [one for one in sighted if not is_faint(one[0])]

    def _tended(
        self, sighted: list[Placed], accounted: Footprints[Event], atlas: Atlas
    ) -> list[Placed]:
        """Detected anchors that were not seen again, but that a person has put work into."""
        seen = {event.id for event, _ in sighted}
        return [
            (anchor.claim, footprint)
            for anchor in self.anchors
            if anchor.origin == "detected" and anchor.tended and anchor.id not in seen
            if (footprint := atlas.of(anchor)) and not precedes_table(anchor, self.calendar)
            if not accounted.covering(footprint) and not anchor.reverses
        ]

    def _endings(self, sighted: list[Placed], atlas: Atlas) -> list[Placed]:
        """Reversals that were not seen again. Losing sight of one must not revive its shift."""
        seen = {event.id for event, _ in sighted}
        return [
            (anchor.claim, footprint)
            for anchor in self.anchors
            if anchor.reverses and anchor.id not in seen
            if anchor.state != "superseded" or anchor.superseded_by
            if (footprint := atlas.of(anchor))
        ]

    def _may_end(self, ending: Event, claim: Event | None) -> bool:
        """A lasting claim takes the step for itself, unless the data put that on another date."""
        if claim is None or claim.shape == "spike" or claim.end is not None:
            return True
        its = {anchor.id: anchor for anchor in self.anchors if anchor.id in (claim.id, ending.id)}
        tested = ending.only_ends or (ending.id in its and its[ending.id].reverses is not None)
        days = {step_at(event.start, self.calendar) for event in (ending, claim)}
        return tested and len(days) == 2 and not its[claim.id].pinned

    def _within_limit(self, detected: list[Placed]) -> list[Placed]:
        """On a crowded series: the tended, then what is in force, then the largest."""
        tended = {anchor.id for anchor in self.anchors if anchor.tended}
        now = self.calendar.past - 1

        def priority(one: Placed) -> tuple[bool, bool, float]:
            event, last = one[0], one[1].shape.last
            return event.id not in tended, last is not None and last < now, -_strength(event)

        counts: Counter[int] = Counter()
        kept, everywhere, fullest = [], 0, 0
        for event, footprint in sorted(detected, key=priority):
            series = footprint.series
            crowd = fullest if series is None else max((counts[one] for one in series), default=0)
            if everywhere + crowd < MOST_DETECTED or event.id in tended:
                kept.append((event, footprint))
                if series is None:
                    everywhere += 1
                else:
                    counts.update(series)
                    fullest = max(fullest, crowd + 1)
        return kept

    def _with_reversals(
        self, placed: list[Placed], endings: list[Placed], atlas: Atlas
    ) -> list[Event]:
        """A sighted shift that takes back an open one ends it, and is not fitted itself.

        `endings` may do that, and are otherwise left out.
        """
        placed, idle = placed + endings, {event.id for event, _ in endings}
        sizes = {anchor.superseded_by: anchor.effect for anchor in self.anchors}
        sizes |= {anchor.id: anchor.effect for anchor in self.anchors if anchor.effect}
        proven = {anchor.id for anchor in self.anchors if anchor.reverses}

        def undoes(event: Event) -> tuple[float, float] | None:
            strict = event.only_ends and event.id not in proven
            return None if not event.sighting else CANCELS if strict else UNDOES

        shifts = [
            Shift(one.id, its, size, undoes(one), one.id not in idle)
            for one, its in placed
            if its.shape.kind == "shift" and one.end is None
            if (size := one.sighting.effect if one.sighting else sizes.get(one.id))
        ]
        events = {event.id: event for event, _ in placed}
        for shift, later in reversals(shifts):
            end, reversal = atlas.label(later.footprint.shape.start - 1), events.pop(later.id)
            ended = {"shape": "shift", "end": end, "reversal": reversal}
            events[shift.id] = events[shift.id].model_copy(update=ended)
        return [event for event in events.values() if event.id not in idle]

    def _with_standing(self, events: list[Event]) -> list[Event]:
        archived = {anchor.id for anchor in self.anchors if anchor.state == "archived"}
        muted = {anchor.id for anchor in self.anchors if anchor.muted}
        vouched = {anchor.id for anchor in self.anchors if anchor.vouched}
        episodes = Counter(
            event.type for event in events if event.sighting and event.id not in muted
        )

        def lends(event: Event) -> bool:
            return event.id not in muted and may_lend(event.id in vouched, episodes[event.type])

        return [
            event.model_copy(update={"lends": lends(event), "archived": event.id in archived})
            for event in events
        ]


def _strength(event: Event) -> float:
    return abs(event.sighting.sigmas) * event.sighting.confidence if event.sighting else 0
