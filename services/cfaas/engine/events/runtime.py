"""What memory says of a question, as additive shifts: forecast terms, and `without`."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache
from jax import Array

from cfaas.engine.events.fitted_events import FittedEvents
from cfaas.engine.events.locating import Locator
from cfaas.engine.ports import EventWeights, Place
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events import EventEffect
from cfaas_compute.events.outcome_effects import Accrued
from cfaas_compute.events.removal import EventShift, ResidentEvents
from cfaas_compute.scm.resident import DeviceTable
from cfaas_compute.scm.selection import Selection
from cfaas_compute.timeseries.forecast import Forecast

KEPT = 128
"""Results for the latest questions, which a moving slider asks for again and again."""
Kept = TypeVar("Kept")
Shifts = dict[str, EventShift]


@dataclass(frozen=True, eq=False)
class EventRuntime:
    """A model's events at the time of answering."""

    fitted_events: FittedEvents
    table: DeviceTable
    forecast: Forecast | None
    locator: Locator
    _kept: LRUCache[Hashable, Any] = field(default_factory=lambda: LRUCache(KEPT))
    _lock: Lock = field(default_factory=Lock)

    def keep(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """What `make` gave for one of the latest keys."""
        with self._lock:
            found: Kept | None = self._kept.get(key)
        if found is None:
            found = make()
            with self._lock:
                self._kept[key] = found
        return found

    @cached_property
    def accrued(self) -> dict[tuple[str, str], Accrued]:
        """What events add to all entities, by outcome and by the learned one above it."""
        fitted_events, grid, found = self.fitted_events, self.table.factual.panel, {}
        for outcome, its in fitted_events.sensitivities.items():
            for name, rows in its.items():
                outcome_effects = fitted_events.by_outcome[name]
                table = outcome_effects.tabled(grid, np.arange(len(rows)), rows)
                found[outcome, name] = outcome_effects.accrued(len(fitted_events.events), table)
        return found

    def place(self, rows: Selection) -> Place:
        grid = self.table.factual.panel
        if rows.mask is None:
            return Place(int(grid.step[rows.span.start]), int(grid.step[rows.span.stop - 1]), None)
        units = np.flatnonzero(np.bincount(grid.unit[rows.indices], minlength=grid.units))
        first, last = grid.step[[*rows.ends]].tolist()
        return Place(first, last, None if len(units) == grid.units else units)

    def relevance(self, told: EventWeights | None, rows: Selection, positions: Ints) -> Floats:
        return self.fitted_events.relevance(positions, *self._occasion(told, rows))

    def terms(self, told: EventWeights | None, rows: Selection) -> Floats:
        """Each event's weight × relevance, in a forecast of these rows."""
        everyone = np.arange(len(self.fitted_events.events))
        if told is None:
            return (self.fitted_events.terms > 0) * self.relevance(told, rows, everyone)
        return told.weights * self.relevance(told, rows, everyone)

    def additive_shifts(
        self, told: EventWeights | None, rows: Selection, names: list[str]
    ) -> tuple[Shifts, Shifts]:
        """For the baseline and for the intervention, on the outcomes that lead to `names`."""
        ahead = rows.span.stop > self._past
        if not self.fitted_events.events or not (ahead or (told and told.without)):
            return {}, {}
        self._require_shown(without := told.without if told else ())
        before = self._forecast_moves(told, rows, ()) if ahead else {}
        # An event that did not happen leaves the level's history in full, whatever its weight.
        after = self._forecast_moves(told, rows, without) if ahead and without else before
        arms: tuple[Shifts, Shifts] = {}, {}
        for name, outcome_effects in self.fitted_events.by_outcome.items():
            if any(name in self.table.factual.model.lags[one] for one in names):
                removed = tuple(at for at in without if at in outcome_effects.effects)
                if name in before:
                    arms[0][name] = EventShift(self._resident[name], (), before[name])
                if removed or (name in after and after is not before):
                    arms[1][name] = EventShift(self._resident[name], removed, after.get(name))
                elif name in after:
                    arms[1][name] = arms[0][name]
        return arms

    def example_shifts(self) -> list[EventShift]:
        """One for each outcome, that uses every kernel."""
        return [EventShift(its, tuple(its.events.effects)[:1]) for its in self._resident.values()]

    @cached_property
    def _resident(self) -> dict[str, ResidentEvents]:
        return {
            name: ResidentEvents(self.table, name, events, self.fitted_events.expected[name])
            for name, events in self.fitted_events.by_outcome.items()
            if events.effects
        }

    def effects(self, positions: tuple[int, ...], outcome: str) -> list[tuple[int, EventEffect]]:
        """Those of these events that lead to `outcome`."""
        return [
            (at, outcome_effects.effects[at])
            for name, outcome_effects in self.fitted_events.by_outcome.items()
            for at in positions
            if name in self.table.factual.model.lags[outcome] and at in outcome_effects.effects
        ]

    def name(self, position: int) -> str:
        event = self.fitted_events.events[position].event
        return f"{event.type or 'event'} ({event.start})"

    def controls(self, position: int) -> int | None:
        """How many entities an event left alone. None where there is only one."""
        series, units = (
            self.locator.locate(self.fitted_events.events[position].event).series,
            self.table.factual.panel.units,
        )
        return None if units == 1 else 0 if series is None else units - len(series)

    @property
    def _past(self) -> int:
        return self.locator.selector.frame.rows

    def _occasion(
        self, told: EventWeights | None, rows: Selection
    ) -> tuple[bool, tuple[Any, ...], frozenset[str]]:
        """All that relevance reads of a question."""
        rules = told.rules if told else tuple(self.locator.selector.frame.spec.memory.rules)
        types = {rule.during for rule in rules if rule.during}
        during = frozenset(one for one in types if self._meets(told, self.place(rows), one))
        return rows.span.stop > self._past, rules, during

    def _meets(self, told: EventWeights | None, place: Place, kind: str) -> bool:
        assert place.last is not None
        return any(
            effect.shape.within(place.first, place.last + 1)
            and (place.series is None or np.isin(series[place.series], effect.series).any())
            for at, effect, series in self._declared.get(kind, ())
            if told is None or told.weights[at] > 0
        )

    @cached_property
    def _declared(self) -> dict[str | None, list[tuple[int, EventEffect, Ints]]]:
        by_type, fitted_events = defaultdict(list), self.fitted_events
        for outcome_effects in fitted_events.by_outcome.values():
            for at, effect in outcome_effects.effects.items():
                if fitted_events.declared[at]:
                    kind = fitted_events.events[at].event.type
                    by_type[kind].append((at, effect, outcome_effects.scale.series))
        return dict(by_type)

    def _require_shown(self, positions: tuple[int, ...]) -> None:
        privacy = self.locator.selector.frame.spec.privacy
        if privacy and set(positions).intersection(self.fitted_events.hidden):
            raise InvalidInput(
                say(
                    "That anchor covers fewer than {min_group} values of '{subject}', so its"
                    " effect cannot be shown.",
                    min_group=privacy.min_group,
                    subject=privacy.subject,
                ),
                code="group_too_small",
                pointer="/without",
            )

    def _forecast_moves(
        self, told: EventWeights | None, rows: Selection, whole: tuple[int, ...]
    ) -> dict[str, Array]:
        """How the future rows move from the terms that they hold to these."""

        def on_device() -> dict[str, Array]:
            change, found = self.terms(told, rows), {}
            change[list(whole)] = 1
            change = np.round(change - self.fitted_events.terms, 9)
            for name, outcome_effects in self.fitted_events.by_outcome.items():
                if any(at in outcome_effects.effects for at in np.flatnonzero(change).tolist()):
                    factual, expected = self.table.factual, self.fitted_events.expected[name]
                    added = outcome_effects.added(change, factual.panel, expected)
                    assert self.forecast is not None
                    moves = self.forecast.move(factual, name, self._past, added)
                    found[name] = self.table.put_future(moves)
            return found

        during = self._occasion(told, rows)[-1]
        return self.keep(("moves", told and (told.key,), during, whole), on_device)
