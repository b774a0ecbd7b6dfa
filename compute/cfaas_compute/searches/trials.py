"""A loss and its margins at some settings for each group. A point is [lever, group]."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.scm.formula import Expression
from cfaas_compute.searches.adjoint import Layout, Pass, Seeds, Traced, traced
from cfaas_compute.simulation.forcing import Forced, Forcing

ONE = np.ones(())
"""The seed that gives a figure's own gradient."""


class GroupLever(NamedTuple):
    """On the chosen rows it is offset + rate · its group's setting. The rest are [group]."""

    name: str
    offset: Floats
    rate: Floats
    low: Floats
    high: Floats
    home: Floats
    step: float
    """Settings are multiples of this, unless it is 0."""
    is_discrete: bool


class Trial(NamedTuple):
    point: Floats
    rollout: Pass
    loss: Traced
    margins: list[Traced]


class Spent(Exception):
    """No steps or no time are left."""


@dataclass(eq=False)
class Trials:
    """It counts the points that are tried, and keeps the best."""

    layout: Layout
    base: Forcing
    levers: list[GroupLever]
    groups: Ints
    """[rows]: the group whose settings move each row, or -1."""
    chosen: Flags
    counted: Flags
    """The rows of the loss."""
    loss: Expression
    margins: list[Expression]
    is_separable: bool
    """Whether a group's settings move only its own rows."""
    most_steps: int
    hurry: Callable[[], bool]
    steps: int = field(default=0, init=False)
    best: Trial | None = field(default=None, init=False)

    @cached_property
    def home(self) -> Floats:
        return np.array([lever.home for lever in self.levers])

    @cached_property
    def is_number(self) -> Flags:
        """[lever, 1]."""
        return np.array([[not lever.is_discrete] for lever in self.levers])

    def rollout(self, point: Floats) -> Pass:
        forced, recorded = dict(self.base.forced), self.layout.factual.values
        for lever, settings in zip(self.levers, point, strict=True):
            was = forced.get(lever.name) or Forced(recorded[lever.name], self.chosen, self.chosen)
            values = was.values.copy()
            values[self.chosen] = lever.offset + lever.rate * settings[self.groups[self.chosen]]
            forced[lever.name] = was._replace(values=values, acted=was.acted | self.chosen)
        return Pass(self.layout, Forcing(forced, self.base.shifts))

    def at(self, point: Floats, *, may_stop: bool = True) -> Trial:
        if may_stop and self.best and (self.steps >= self.most_steps or self.hurry()):
            raise Spent
        rollout, self.steps = self.rollout(point), self.steps + 1
        margins = [traced(its, rollout.values, self.chosen * 1.0) for its in self.margins]
        found = Trial(
            point, rollout, traced(self.loss, rollout.values, self.counted * 1.0), margins
        )
        if self.best is None or self.merit(found) < self.merit(self.best):
            self.best = found
        return found

    def shortfall(self, margin: Traced) -> Floats:
        found = np.nan_to_num(np.maximum(-margin.value, 0))
        return np.asarray(found * self.chosen if found.ndim else found)

    def merit(self, trial: Trial) -> tuple[float, float]:
        """How far it breaks the constraints, then its loss."""
        broken = sum(float(self.shortfall(its).sum()) for its in trial.margins)
        return broken, float(np.nan_to_num(trial.loss.value, nan=np.inf))

    def by_group(self, parts: Sequence[Floats]) -> Floats:
        """The sum of some arrays of rows, for each group."""
        total = np.nan_to_num(sum(parts, np.zeros(len(self.groups))))
        return np.asarray(np.bincount(self.groups + 1, total, self.home.shape[1] + 1)[1:], float)

    def slopes(self, trial: Trial, seeded: list[tuple[Traced, Floats]]) -> Floats:
        """[lever, group]: the gradient of Σ seed · figure."""
        each = trial.rollout.gradient(seeds_of(seeded), [lever.name for lever in self.levers])
        pairs, groups = zip(self.levers, each, strict=True), self.groups[self.chosen]
        rates = (np.nan_to_num(its[self.chosen]) * lever.rate for lever, its in pairs)
        return np.array([np.bincount(groups, its) for its in rates])


def seeds_of(seeded: list[tuple[Traced, Floats]]) -> Seeds:
    seeds: Seeds = defaultdict(float)
    for figure, seed in seeded:
        figure.back(seed, seeds)
    return seeds


def with_lever(point: Floats, at: int, settings: Floats) -> Floats:
    found = point.copy()
    found[at] = settings
    return found
