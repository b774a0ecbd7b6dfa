"""What a model keeps of its events. Arrays are in the order of `events`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cfaas.engine.events.recurrences import Recurrence
from cfaas.engine.events.rules import rule_weight
from cfaas.engine.ports import Measured
from cfaas.schemas.memory import Rule
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.events.outcome_effects import EventEffects
from cfaas_compute.gate import Record
from cfaas_compute.gate.tuning import NO_EVIDENCE


@dataclass(frozen=True, eq=False)
class Gating:
    """Each event's relevance. It is fixed by the fit, so all forecasts of one step agree."""

    static: Floats = field(default_factory=lambda: np.zeros(0))
    """It ranks events in the past, on which the gate was not trained."""
    learned: Floats | None = field(default_factory=lambda: np.zeros(0))
    """None if the gate failed."""
    experience: Floats = field(default_factory=NO_EVIDENCE.copy)
    """What the tenant's feedback and other contexts told the gate."""
    record: Record | None = None
    saved: dict[str, float] = field(default_factory=dict)
    """By id: the share of the replays' error that an event saved."""


@dataclass(frozen=True, eq=False)
class FittedEvents:
    events: list[Measured] = field(default_factory=list)
    by_outcome: dict[str, EventEffects] = field(default_factory=dict)
    """By learned outcome."""
    hidden: tuple[int, ...] = ()
    """The events that cover too few subjects to be shown."""
    gating: Gating = field(default_factory=Gating)
    recurrences: list[Recurrence] = field(default_factory=list)
    """Those that forecasts expect again."""
    terms: Floats = field(default_factory=lambda: np.zeros(0))
    """The weight × relevance with which the model's future rows hold each event."""
    seasonal: Flags = field(default_factory=lambda: np.zeros(0, bool))
    """The detected events that return with the calendar. A forecast's seasons hold them instead."""
    expected: dict[str, Floats] = field(default_factory=dict)
    """By learned outcome: the mean that its mechanism alone gives on every row."""
    sensitivities: dict[str, dict[str, Floats]] = field(default_factory=dict)
    """For an outcome and a learned one above it: each row's move for an effect of 1 on that."""

    @cached_property
    def declared(self) -> Flags:
        return np.array([one.event.detection is None for one in self.events], bool)

    @property
    def degraded(self) -> bool:
        return self.gating.learned is None

    def relevance(
        self, positions: Ints, is_ahead: bool, rules: Sequence[Rule], during: Collection[str] = ()
    ) -> Floats:
        """For a forecast if `is_ahead`, and otherwise for past rows."""
        learned = self.gating.learned
        found = (learned if is_ahead and learned is not None else self.gating.static)[positions]
        if rules:
            ruled = [rule_weight(rules, self.events[at].event, during) for at in positions]
            found = np.minimum(found * ruled, 1)
        if is_ahead:
            found = found * ~self.seasonal[positions]
        return np.where(self.declared[positions], 1.0, found)
