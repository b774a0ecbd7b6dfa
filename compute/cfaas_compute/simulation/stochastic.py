"""A causal model with all that is needed to draw from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.model import CausalModel, Formula
from cfaas_compute.scm.noise import Noise
from cfaas_compute.timeseries.forecast import Forecast

_STRAIGHT = ("+", "-", "*", "/", "negate", "sum", "mean")


@dataclass(frozen=True, eq=False)
class Lives:
    """Entities that have a row for each period, until `outcome` is at `level`."""

    outcome: str
    level: float
    entity: Ints  # [rows]
    step: Ints  # [rows]
    clocks: tuple[str, ...]
    """The variables that rise by 1 in each period."""

    @cached_property
    def order(self) -> Ints:
        """The rows by entity, and then by step."""
        return np.lexsort([self.step, self.entity])

    @cached_property
    def first(self) -> Ints:
        """[entity]: its first row."""
        return self.order[np.unique(self.entity[self.order], return_index=True)[1]]

    @cached_property
    def last(self) -> Ints:
        return self.order[np.cumsum(np.bincount(self.entity)) - 1]

    @property
    def lengths(self) -> Ints:
        return self.step[self.last] - self.step[self.first] + 1


@dataclass(frozen=True, eq=False)
class Durations:
    """Entities that have one row, which says how long each was observed and whether it ended."""

    outcome: str
    duration: str
    period: str
    """The mechanism's input that holds the place among the `edges`."""
    edges: Floats


@dataclass(frozen=True, eq=False)
class StochasticModel:
    factual: Factual
    noises: Mapping[str, Noise]
    history: int
    missing: Mapping[str, Flags]
    forecast: Forecast | None = None
    lifetime: Lives | Durations | None = None
    year: float = 0.0
    """The steps in a year, where the time is a date."""

    @property
    def model(self) -> CausalModel:
        return self.factual.model

    @cached_property
    def cells(self) -> Ints:
        """[rows of history], ascending: step · units + unit."""
        panel, rows = self.factual.panel, slice(0, self.history)
        return panel.step[rows].astype(np.int64) * panel.units + panel.unit[rows]

    def is_noisy(self, name: str) -> bool:
        return not self.model.mechanisms.keys().isdisjoint(self.model.lags[name])

    def is_nonlinear(self, name: str) -> bool:
        """Whether its mean depends on the spread of some noise, as that of `load > 100` does."""
        nodes = (self.model.nodes.get(cause) for cause in self.model.lags[name])
        return any(isinstance(its, Formula) and self.bends(its.expression) for its in nodes)

    def bends(self, formula: Expression) -> bool:
        """Products and ratios of different outcomes are taken to be linear in each."""
        noisy = [set(filter(self.is_noisy, part.names)) for part in formula.args]
        if formula.op == "*" and noisy[0] & noisy[1]:
            return True
        tested = noisy[:1] if formula.op == "if" else noisy
        if formula.op not in _STRAIGHT and any(tested):
            return True
        return any(map(self.bends, formula.args))
