"""A structural causal model unrolled in time, with the value of every node on every row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.scm.basis import Response
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.links import Link
from cfaas_compute.scm.panel import Panel, Tracks

LONGEST_REACH = 5000


@dataclass(frozen=True, eq=False)
class DistributedLag:
    """What earlier steps of `source` leave behind: `weights[k]` of its value `k` steps ago."""

    source: str
    weights: Floats
    level: int | None = None
    """For a category, the stock is of being at this level."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.source,)

    @property
    def reach(self) -> int:
        return len(self.weights) - 1

    def carried(self, source: Floats, tracks: Tracks, history: int | None = None) -> Floats:
        """Its value on each row. A step with no row counts as the mean of the `history` rows."""
        source = source if self.level is None else (source == self.level) * 1.0
        usual = source[:history].mean()
        return np.asarray(tracks.carry(self.weights, source - usual) + usual * self.weights.sum())


@dataclass(frozen=True, eq=False)
class Formula:
    expression: Expression
    reach = 0

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(sorted(self.expression.names))


@dataclass(frozen=True, eq=False)
class Mechanism:
    """`mean = link(point(inputs) + background)`, where a what-if leaves the background alone."""

    inputs: tuple[str, ...]
    link: Link
    point: Response
    draws: Response
    """The deviations of `point` in each draw."""
    freedom: float
    ar_coefficients: Floats
    """How much of a change in the score is still there 1, 2, … steps later."""
    ar_draws: Floats
    proportional: bool
    """Whether a row's noise grows with its mean."""
    explained: Floats
    """`point` on each row's recorded inputs."""
    score: Floats
    """The same with the background."""

    @cached_property
    def reach(self) -> int:
        """The steps after which less than a ten-thousandth of a change is left."""
        lags, kept = len(self.ar_coefficients), float(np.abs(self.ar_coefficients).sum())
        if not lags:
            return 0
        rate = np.abs(np.roots(np.r_[1, -self.ar_coefficients])).max() if kept else 0.0
        return int(np.clip(np.log(1e-4) / np.log(np.clip(rate, 1e-9, 0.9999)), lags, LONGEST_REACH))


Node = DistributedLag | Formula | Mechanism


@dataclass(frozen=True, eq=False)
class Domain:
    """The values that a variable may take. Those of a discrete one are 0 to `levels - 1`."""

    low: float = -np.inf
    high: float = np.inf
    levels: int = 0
    rest: float = 0.0
    """A mean this close to `low` counts as none: a change does not wake a plant at night."""


@dataclass(frozen=True, eq=False)
class CausalModel:
    """A variable with no node is a root. Missing values are filled in, but for formulas'."""

    grid: Panel
    values: dict[str, Floats]
    domains: dict[str, Domain]
    nodes: dict[str, Node]
    """Each one after its inputs."""

    @cached_property
    def lags(self) -> dict[str, dict[str, int]]:
        """For each name, everything that acts on it, itself included, and for how many steps."""
        lags = {name: {name: 0} for name in self.values}
        for name, node in self.nodes.items():
            lags[name][name] = node.reach
            for source in node.inputs:
                for cause, steps in lags[source].items():
                    lags[name][cause] = max(lags[name].get(cause, 0), steps + node.reach)
        return lags

    @cached_property
    def freedom(self) -> dict[str, float]:
        """For each name, the degrees of freedom of the least certain mechanism behind it."""
        learned = {n: node.freedom for n, node in self.nodes.items() if isinstance(node, Mechanism)}
        return {
            name: min((learned[cause] for cause in causes if cause in learned), default=60.0)
            for name, causes in self.lags.items()
        }

    def mechanism(self, name: str) -> Mechanism:
        node = self.nodes[name]
        assert isinstance(node, Mechanism)
        return node

    def is_learned_binary(self, name: str) -> bool:
        return isinstance(self.nodes.get(name), Mechanism) and self.domains[name].levels == 2
