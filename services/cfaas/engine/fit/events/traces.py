"""One outcome's history, and its events measured in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cfaas.engine.fit.events.placement import PlacedEvent
from cfaas.engine.fit.learner import Learner
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events import EventSpec, fit_effects
from cfaas_compute.events.outcome_effects import EventEffects, read_history
from cfaas_compute.events.sizes import Cells


@dataclass(frozen=True, eq=False)
class Trace:
    """`claims` and the effects share their keys."""

    history: Floats
    cells: Cells
    claims: dict[int, EventSpec]
    outcome_effects: EventEffects

    @classmethod
    def of(
        cls, learner: Learner, name: str, events: Sequence[PlacedEvent], series: Ints
    ) -> "Trace":
        known = learner.included & learner.frame.known(name)
        scale, history, cells = read_history(learner.factual, name, known, series)
        claims, domain = claims_on(events, name, series), learner.domains[name]
        fitted = fit_effects(history, learner.periods, list(claims.values())).each
        # Only a person may say that what was never negative would have been.
        seen_low = domain.low if (cells.recorded < 0).any() else max(domain.low, 0)
        effects = {
            at: cells.bounded(effect, seen_low if claim.detected else domain.low, domain.high)
            for (at, claim), effect in zip(claims.items(), fitted, strict=True)
        }
        return cls(history, cells, claims, EventEffects(scale, effects))

    @property
    def detected(self) -> list[int]:
        return [at for at, claim in self.claims.items() if claim.detected]

    @property
    def undeclared(self) -> Floats:
        """The history without its declared events."""
        return self.less([at for at, claim in self.claims.items() if not claim.detected])

    def less(self, positions: Sequence[int]) -> Floats:
        weights = np.isin(np.arange(max(self.claims, default=0) + 1), positions) * 1.0
        return self.history - self.outcome_effects.total(len(self.history), weights)


def claims_on(events: Sequence[PlacedEvent], outcome: str, series: Ints) -> dict[int, EventSpec]:
    return {at: one.claim(series) for at, one in enumerate(events) if one.bears_on(outcome)}
