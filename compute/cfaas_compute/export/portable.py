"""All that a model needs to answer about one row at a time, with no table behind it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.model import CausalModel
from cfaas_compute.scm.noise import Noise

Lookup = tuple[tuple[Floats, Floats], ...]
"""Σ a[step] · b[entity], over its pairs (a, b). An array of one entry has it everywhere."""


class Slot(NamedTuple):
    """A variable as a device gives it. A level is given as its place among `codes`."""

    name: str
    codes: Ints
    """The model's codes of the levels that the device knows. Empty for a number."""
    other: int | None = None
    """The code that stands for any other level, given as -1. None where there can be no other."""
    fill: float = np.nan
    """What stands in for an empty cell. NaN if the fit saw none."""

    @property
    def is_as_coded(self) -> bool:
        return self.other is None and np.array_equal(self.codes, np.arange(len(self.codes)))


class Terms(NamedTuple):
    """A mechanism's nuisance terms, worked out for each step and entity."""

    level: Lookup
    size: Floats  # [entity or 1]: what the terms for empty cells are multiplied by
    blank: dict[str, float]
    """For a cause, what is added where it is missing."""
    blank_lags: Floats  # [lag or 0]: what is added where the outcome's earlier value is missing
    lag_fill: Floats  # [entity or 1]


class Control(NamedTuple):
    """A control function: terms + weights · (a mechanism's features, with its controls at 0)
    + Σ weight · (a variable, or whether it is at a level)."""

    mechanism: str
    weights: Floats
    outside: tuple[tuple[str, int | None, float], ...]
    terms: Terms


class Cap(NamedTuple):
    outcome: str
    limit: str | float


@dataclass(frozen=True, eq=False)
class Portable:
    model: CausalModel
    steps: int
    """How many the calendar has. If any, a row's first cell is its step."""
    recorded: list[Slot]
    levers: list[Slot]
    outcomes: list[str]
    entities: list[str]
    """Entities are numbered by the places of these columns' levels, from -1 on, in C order."""
    terms: dict[str, Terms]
    controls: dict[str, Control] = field(default_factory=dict)
    constraints: list[Expression] = field(default_factory=list)
    caps: dict[str, Cap] = field(default_factory=dict)
    """By the name of the mechanism that gives the outcome without its cap."""
    simulated: list[str] = field(default_factory=list)
    """The outcomes whose means depend on the spread of some noise."""
    noises: dict[str, tuple[Noise, Lookup]] = field(default_factory=dict)
    """Of the numbers behind those, each with what is added to its log spread."""
    ending: tuple[str, float] | None = None
    """The outcome that ends its entity, and the level at which it does."""
    ceilings: dict[str, float] = field(default_factory=dict)
    """For a count of periods, the longest life on record. The hazard stays as it was there."""

    @cached_property
    def noisy(self) -> list[str]:
        """The mechanisms whose noise is drawn, in the order of the input `uniform`."""
        lags = self.model.lags
        return [n for n in self.model.mechanisms if any(n in lags[its] for its in self.simulated)]
