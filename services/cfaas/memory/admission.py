"""What a fit measures. Each detection is new, matches an anchor, ends a shift or is ignored."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from cfaas.engine.calendar import Calendar, read_calendar
from cfaas.engine.ports import Event, Locate
from cfaas.memory.anchor import Anchor
from cfaas.memory.conflicts import rivals_among
from cfaas.memory.earnings import Earnings, feedback
from cfaas.memory.footprints import Footprint, Footprints
from cfaas.memory.lessons import may_lend
from cfaas.memory.locator import EventLocator, precedes_table
from cfaas.memory.reversals import Shift, reversals
from cfaas.memory.tombstones import Tombstones
from cfaas.schemas.spec import Spec
from cfaas_compute.arrays import Floats
from cfaas_compute.events.shapes import SLACK

MOST_DETECTED = 300
"""On one series, since a joint fit's time grows with the cube of its events."""

Located = tuple[Event, Footprint]


@dataclass(frozen=True)
class MemoryEventSource:
    """The `EventSource` of a context: its memory as a fit job found it."""

    anchors: Sequence[Anchor]
    tombstones: Tombstones = field(repr=False)
    calendar: Calendar = field(repr=False)
    new_id: Callable[[], str] = field(repr=False)
    elsewhere: Sequence[Earnings] = ()
    """Those of the tenant's other contexts."""

    @classmethod
    def of(
        cls,
        anchors: Sequence[Anchor],
        tombstones: Tombstones,
        spec: Spec,
        table: pl.DataFrame,
        new_id: Callable[[], str],
        elsewhere: Sequence[Earnings] = (),
    ) -> "MemoryEventSource | None":
        """None for a table with no time column."""
        if spec.time_column is None:
            return None
        calendar, _ = read_calendar(table[spec.time_column], most_ahead=max(SLACK.values()))
        return cls(anchors, tombstones, calendar, new_id, elsewhere)

    @property
    def declared(self) -> list[Event]:
        return [anchor.claim for anchor in self._claims]

    @property
    def experience(self) -> Floats:
        return sum((np.array(its.evidence) for its in self.elsewhere), feedback(self.anchors))

    def admit(self, detections: Sequence[Event], locate: Locate) -> list[Event]:
        locator = EventLocator(self.calendar, locate)
        repeats = {pair.junior.id for pair in rivals_among(self._claims, locator) if pair.repeated}
        declared = [
            (anchor.claim, footprint)
            for anchor in self._claims
            if anchor.id not in repeats and (footprint := locator.of(anchor))
        ]
        accounted = Footprints(declared)
        placed = [
            (event, footprint)
            for event in detections
            if (footprint := locator.of_event(event))
            and not self.tombstones.match(event, footprint, locator)
        ]
        defended = {anchor.id for anchor in self.anchors if anchor.defended}
        detected: list[Located] = []
        endings: list[Located] = []
        for event, footprint in self._identified(placed, locator):
            if event.id in defended or not accounted.standing_for(footprint):
                detected.append((event, footprint))
            elif event.shape == "shift":  # A declared event stands for it, but it may end another.
                endings.append((event, footprint))
        identified = detected + endings
        detected += self._tended(identified, accounted, locator)
        endings += self._endings(identified, locator)
        # A step beside a declared shift's start is that shift, and so is no other's end.
        lasting = Footprints(one for one in declared if one[0].may_be_open_shift)
        endings = [one for one in endings if not lasting.covering(one[1])]
        events = self._with_reversals(declared + self._within_limit(detected), endings, locator)
        return self._with_status(events)

    @property
    def _claims(self) -> list[Anchor]:
        return [
            anchor
            for anchor in self.anchors
            if anchor.origin == "declared" and anchor.state != "superseded"
            if not precedes_table(anchor, self.calendar)
        ]

    def _identified(self, fresh: list[Located], locator: EventLocator) -> list[Located]:
        """The surest detection of a known anchor takes its id, whatever its shape has become."""
        detected = (anchor for anchor in self.anchors if anchor.origin == "detected")
        known = Footprints((anchor, locator.of(anchor)) for anchor in detected)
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

    def _tended(
        self, detections: list[Located], accounted: Footprints[Event], locator: EventLocator
    ) -> list[Located]:
        """Detected anchors that were not seen again, but that a person has put work into."""
        seen = {event.id for event, _ in detections}
        return [
            (anchor.claim, footprint)
            for anchor in self.anchors
            if anchor.origin == "detected" and anchor.tended and anchor.id not in seen
            if (footprint := locator.of(anchor)) and not precedes_table(anchor, self.calendar)
            if not anchor.reverses and (anchor.defended or not accounted.standing_for(footprint))
        ]

    def _endings(self, detections: list[Located], locator: EventLocator) -> list[Located]:
        """Reversals that were not seen again. Losing sight of one must not revive its shift."""
        seen = {event.id for event, _ in detections}
        return [
            (anchor.claim, footprint)
            for anchor in self.anchors
            if anchor.reverses and anchor.id not in seen
            if anchor.state != "superseded" or anchor.superseded_by
            if (footprint := locator.of(anchor))
        ]

    def _within_limit(self, detected: list[Located]) -> list[Located]:
        """On a crowded series: the tended, then what is in force, then the largest."""
        tended = {anchor.id for anchor in self.anchors if anchor.tended}
        now = self.calendar.past - 1

        def priority(one: Located) -> tuple[bool, bool, float]:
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
        self, placed: list[Located], endings: list[Located], locator: EventLocator
    ) -> list[Event]:
        """A detected shift that takes back an open one ends it, and is not fitted itself.

        `endings` may do that, and are otherwise left out.
        """
        placed, idle = placed + endings, {event.id for event, _ in endings}
        sizes = {anchor.superseded_by: anchor.effect for anchor in self.anchors}
        sizes |= {anchor.id: anchor.effect for anchor in self.anchors if anchor.effect}
        recorded = {anchor.id: anchor.reverses for anchor in self.anchors}
        shifts = [
            Shift(one.id, its, size, bool(one.detection), one.id not in idle, recorded.get(one.id))
            for one, its in placed
            if its.shape.kind == "shift" and one.end is None
            if (size := one.detection.effect if one.detection else sizes.get(one.id))
        ]
        events = {event.id: event for event, _ in placed}
        for shift, later in reversals(shifts):
            end, reversal = locator.label(later.footprint.shape.start - 1), events.pop(later.id)
            ended = {"shape": "shift", "end": end, "reversal": reversal}
            events[shift.id] = events[shift.id].model_copy(update=ended)
        return [event for event in events.values() if event.id not in idle]

    def _with_status(self, events: list[Event]) -> list[Event]:
        archived = {anchor.id for anchor in self.anchors if anchor.state == "archived"}
        muted = {anchor.id for anchor in self.anchors if anchor.muted}
        vouched = {anchor.id for anchor in self.anchors if anchor.vouched}
        episodes = Counter(
            _kind(event) for event in events if event.detection and event.id not in muted
        )

        def lends(event: Event) -> bool:
            return event.id not in muted and may_lend(event.id in vouched, episodes[_kind(event)])

        return [
            event.model_copy(update={"lends": lends(event), "archived": event.id in archived})
            for event in events
        ]


def _kind(event: Event) -> str | None:
    """Episodes that recur together count together, whatever type a person gave one."""
    return (event.detection and event.detection.recurs) or event.type


def _strength(event: Event) -> float:
    return abs(event.detection.sigmas) * event.detection.confidence if event.detection else 0
