"""What a model keeps of its events. Arrays are in the order of `events`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cfaas.engine.events.rules import rule_weight
from cfaas.engine.ports import Measured
from cfaas.schemas.memory import Rule
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.events.outcome_effects import EventEffects
from cfaas_compute.gate import Gate, question_features, static_relevance
from cfaas_compute.gate.backtest import HORIZONS

LONGEST_HORIZON = max(HORIZONS)
"""The gate learns from no longer forecasts, so it takes longer ones for this."""


@dataclass(frozen=True, eq=False)
class FittedEvents:
    events: list[Measured] = field(default_factory=list)
    by_outcome: dict[str, EventEffects] = field(default_factory=dict)
    """By learned outcome."""
    hidden: tuple[int, ...] = ()
    """The events that cover too few subjects to be shown."""
    periods: tuple[float, ...] = ()
    matrix: Floats = field(default_factory=lambda: np.zeros((0, 1)))
    """The memory matrix. Its first column is the static relevance, and needs no gate."""
    gate: Gate | None = None
    gate_failed: bool = False
    terms: Floats = field(default_factory=lambda: np.zeros(0))
    """The weight × relevance with which the model's future rows hold each event."""
    seasonal: Flags = field(default_factory=lambda: np.zeros(0, bool))
    """The detected events that return with the calendar. A forecast's seasons hold them instead."""
    past: int = 0
    """The steps of history."""
    expected: dict[str, Floats] = field(default_factory=dict)
    """By learned outcome: the mean that its mechanism alone gives on every row."""
    sensitivities: dict[str, dict[str, Floats]] = field(default_factory=dict)
    """For an outcome and a learned one above it: each row's move for an effect of 1 on that."""

    @cached_property
    def declared(self) -> Flags:
        return np.array([one.event.detection is None for one in self.events], bool)

    @cached_property
    def gate_in_use(self) -> bool:
        """Never a gate with a weight that is not a number, as when its training diverged."""
        if self.gate is None:
            return False
        question = question_features(0, LONGEST_HORIZON, self.periods)
        return bool(np.isfinite(self.gate.relevance(self.matrix, question)).all())

    @property
    def degraded(self) -> bool:
        return self.gate_failed or (self.gate is not None and not self.gate_in_use)

    def relevance(
        self,
        positions: Ints,
        step: int,
        horizon: int,
        rules: Sequence[Rule],
        during: Collection[str] = (),
    ) -> Floats:
        """For rows from `step` on; `horizon` is 0 for past ones. Rules never outbid a gate."""
        ruled = np.ones(len(positions))
        if rules:
            ruled[:] = [rule_weight(rules, self.events[at].event, during) for at in positions]
        if self.gate and self.gate_in_use:
            question = question_features(step, min(horizon, LONGEST_HORIZON), self.periods)
            found = self.gate.relevance(self.matrix[positions], question) * np.minimum(ruled, 1)
        else:
            found = np.minimum(static_relevance(self.matrix[positions]) * ruled, 1)
        if step >= self.past:
            found = found * ~self.seasonal[positions]
        return np.where(self.declared[positions], 1.0, found)
