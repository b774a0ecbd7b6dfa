"""Which events mattered to a backtest: the error that each saved, with all the others kept."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from cfaas.engine.backtests.refitting import Refitted
from cfaas.engine.events.recurrences import Slots
from cfaas.engine.fitted import Fitted
from cfaas.engine.hidden import owner
from cfaas.schemas.review import Mattered
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.timeseries.forecast import expected_mean

TRIED = 12
"""At each origin, the events that had most effect on the steps near it are left out in turn."""
FADING_STEPS = 20
LISTED, NOTICEABLE = 5, 0.0005

Key = tuple[str | None, str]
"""An anchor's id, if it has one, and a name."""


@dataclass
class Credit:
    """A formula's events are scored on the learned outcomes that it is made of."""

    fitted: Fitted
    outcome: str
    unnamed: str
    """Stands for the detections that memory no longer holds, since one may have been erased."""
    _saved: dict[tuple[str, Key], float] = field(default_factory=lambda: defaultdict(float))
    _bare: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, then: Refitted, bare: Refitted, rows: Ints) -> None:
        model, places = then.factual.model, then.places[rows]
        learned = [name for name in model.mechanisms if name in model.lags[self.outcome]]
        learned = [name for name in learned if name in self.fitted.factual.values]
        for name in [name for name in learned if owner(name) == self.outcome] or learned:
            error = partial(self._error, name, rows)
            ours, theirs = (its.factual.values[name][places] for its in (then, bare))
            self._bare[name] += error(theirs)
            for key, without in self._alternatives(then, name, places, theirs):
                self._saved[name, key] += error(without) - error(ours)

    def mattered(self) -> list[Mattered]:
        shares: dict[Key, float] = defaultdict(float)
        for (name, key), saved in self._saved.items():
            shares[key] += saved / (self._bare[name] or np.inf) / len(self._bare)
        most = sorted(shares.items(), key=lambda pair: -abs(pair[1]))[:LISTED]
        return [
            Mattered(id=anchor, name=name, saved=share)
            for (anchor, name), share in most
            if abs(share) >= NOTICEABLE
        ]

    def _error(self, name: str, rows: Ints, forecast: Floats) -> float:
        factual, known = self.fitted.factual, self.fitted.frame.known(name)[rows]
        errors = np.where(known, forecast - factual.values[name][rows], 0)
        return float(np.abs(np.bincount(factual.panel.step[rows], errors)).sum())

    def _alternatives(
        self, then: Refitted, name: str, places: Ints, bare: Floats
    ) -> Iterator[tuple[Key, Floats]]:
        """The forecast of these rows without each event. A recurring one answers for its days."""
        factual, events, past = then.factual, then.fitted_events, then.frame.rows
        ours, grid, calendar = factual.values[name][places], factual.panel, then.frame.calendar
        assert calendar is not None and then.forecast is not None
        if slots := Slots.of(calendar):
            for one in events.recurrences:
                falls = slots.shares(one)[grid.step[places]].any(axis=1)
                yield (None, one.name), np.where(falls, bare, ours)
        if (effects := events.by_outcome.get(name)) is None:
            return
        near = np.arange(max(calendar.past - 5 * FADING_STEPS, 0), grid.step[places].max() + 1)
        nearness = 0.5 ** (np.maximum(calendar.past - near, 0) / FADING_STEPS)
        reach = {
            at: events.terms[at] * np.abs(its.sizes).sum() * (its.shape.at(near) @ nearness)
            for at, its in effects.effects.items()
            if at not in events.hidden
        }
        expected = expected_mean(factual, name, effects.scale.known, grid, factual.responses[name])
        for at in sorted(filter(reach.get, reach), key=lambda at: -reach[at])[:TRIED]:
            added = effects.added(
                -events.terms * (np.arange(len(events.terms)) == at), grid, expected
            )
            moves = then.forecast.move(factual, name, past, added)
            yield self._key(then, at), ours + moves[places - past]

    def _key(self, then: Refitted, position: int) -> Key:
        """A detection is known by today's event on its date, since each origin sees it anew."""
        event = then.fitted_events.events[position].event
        if event.detection is None:
            return event.id, f"{event.type or 'event'} ({event.start})"
        for now in (one.event for one in self.fitted.events):
            if now.detection and (now.start, now.where) == (event.start, event.where):
                return now.id, now.detection.name or event.detection.name
        return None, self.unnamed
