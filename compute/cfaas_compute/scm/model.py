"""A structural causal model, unrolled in time: a pytree of parameters that holds no rows.

Each node is a structural equation (Pearl, Causality, 2009, chapter 7). A variable with no node is
a root: a lever or a condition.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np
from jax.tree_util import register_dataclass, register_static

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.scm.basis import Response
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.links import Link
from cfaas_compute.scm.panel import Panel, Tracks
from cfaas_compute.scm.terms import MissingIndicators, Nuisance

LONGEST_LAG = 5000
"""Near a unit root a change never fades, so its history is cut off here."""
FADED = 1e-4
"""This share of a change is a hundredth of the error that a Jacobian answer may have."""
MOST_DEGREES_OF_FREEDOM = 60.0
"""Past this, Student's t is within 2% of the normal."""

_STATIC = {"static": True}
register_static(MissingIndicators)


@register_dataclass
@dataclass(frozen=True, eq=False)
class DistributedLag:
    """z[t] = Σ_k weights[k] · x[t - k], where x is `source`, or whether it is at `level`."""

    source: str = field(metadata=_STATIC)
    weights: Floats
    usual: float
    """The x of a step that has no row."""
    level: int | None = field(default=None, metadata=_STATIC)

    @classmethod
    def of(
        cls, source: str, values: Floats, weights: Floats, level: int | None
    ) -> "DistributedLag":
        usual = values.mean() if level is None else np.mean(values == level)
        return cls(source, weights, float(usual), level)

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.source,)

    @property
    def max_lag(self) -> int:
        return len(self.weights) - 1

    def carried(self, source: Floats, tracks: Tracks) -> Floats:
        """z [rows], from the source's values [rows]."""
        source = source if self.level is None else (source == self.level) * 1.0
        carried = tracks.convolve(self.weights, source - self.usual)
        return np.asarray(carried + self.usual * self.weights.sum())


@register_dataclass
@dataclass(frozen=True, eq=False)
class Spillover:
    """z[i] = Σ_j weights[i, j] · (f(x[j]) - centres[j]), where x is `source` and f may be a log.

    i and j are values of `across`, on rows that share their step and their values of `beside`.
    """

    source: str = field(metadata=_STATIC)
    across: str = field(metadata=_STATIC)
    beside: tuple[str, ...] = field(metadata=_STATIC)
    weights: Floats
    """[1 or 1 + draw, member, rival]: the estimate, and then its deviation in each draw."""
    centres: Floats
    is_log: bool = field(metadata=_STATIC)
    least: float
    """A smaller x counts as this, under the logarithm."""
    max_lag = 0

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.source,)

    def places(self, values: Mapping[str, Floats], panel: Panel) -> tuple[Ints, Ints]:
        """Each row's cell, which its rivals share, and its place among them."""
        cell: Ints = panel.step.astype(np.int64)
        for name in self.beside:
            codes = values[name].astype(np.int64)
            cell = np.unique(cell * (codes.max() + 1) + codes, return_inverse=True)[1]
        return cell, values[self.across].astype(int)

    def laid(self, source: Floats, cell: Ints, member: Ints) -> Floats:
        """[cell, member]. A rival that has no row counts as usual."""
        found = np.zeros((cell.max() + 1, len(self.centres)))
        scaled = np.log(np.maximum(source, self.least)) if self.is_log else source
        found[cell, member] = scaled - self.centres[member]
        return found

    def spilled(self, values: Mapping[str, Floats], panel: Panel) -> Floats:
        """z [rows]."""
        places = self.places(values, panel)
        return np.asarray((self.laid(values[self.source], *places) @ self.weights[0].T)[places])


@register_static
@dataclass(frozen=True)
class Formula:
    """An outcome that its inputs determine, with no noise."""

    expression: Expression
    max_lag = 0

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(sorted(self.expression.names))


@register_dataclass
@dataclass(frozen=True, eq=False)
class Mechanism:
    """E[y] = link.mean(η), with the linear predictor η = response(inputs) + nuisance terms.

    A shift s in the response moves η by d[t] = s[t] + Σ_k ar_coefficients[k] · d[t - 1 - k].
    """

    inputs: tuple[str, ...] = field(metadata=_STATIC)
    link: Link = field(metadata=_STATIC)
    response: Response
    draws: Response
    """`response`, and then its deviation in each draw of the coefficients."""
    nuisance: Nuisance
    degrees_of_freedom: float
    ar_coefficients: Floats  # [lag]
    ar_draws: Floats  # [lag, draw]
    proportional: bool = field(metadata=_STATIC)
    """Whether the noise multiplies the mean. Otherwise it is added."""

    @cached_property
    def max_lag(self) -> int:
        """The steps after which a change has faded, by the AR polynomial's largest root."""
        if not (lags := len(self.ar_coefficients)):
            return 0
        rate = np.abs(np.roots(np.r_[1, -self.ar_coefficients])).max(initial=0)
        return int(np.clip(np.log(FADED) / np.log(np.clip(rate, 1e-9, 0.9999)), lags, LONGEST_LAG))


Node = DistributedLag | Spillover | Formula | Mechanism


@register_static
@dataclass(frozen=True)
class Domain:
    """The values that a variable may take. Those of a discrete one are 0 to `levels - 1`."""

    low: float = -np.inf
    high: float = np.inf
    levels: int = 0
    rest: float = 0.0
    """A mean this close to `low` counts as none: a change does not wake a plant at night."""

    @property
    def is_bounded(self) -> bool:
        return self.low > -np.inf or self.high < np.inf


@register_dataclass
@dataclass(frozen=True, eq=False)
class CausalModel:
    domains: dict[str, Domain]
    """Of every variable."""
    nodes: dict[str, Node]

    @cached_property
    def order(self) -> list[str]:
        """The nodes, each after its inputs."""
        graph = {name: self.nodes[name].inputs for name in sorted(self.nodes)}
        return [name for name in TopologicalSorter(graph).static_order() if name in graph]

    @cached_property
    def lags(self) -> dict[str, dict[str, int]]:
        """For each name, its ancestors and itself, each with the longest lag at which it acts."""
        lags = {name: {name: 0} for name in self.domains}
        for name in self.order:
            node = self.nodes[name]
            lags[name][name] = node.max_lag
            for source in node.inputs:
                for cause, steps in lags[source].items():
                    lags[name][cause] = max(lags[name].get(cause, 0), steps + node.max_lag)
        return lags

    def max_lag(self, causes: set[str], outcomes: list[str]) -> int:
        """The longest lag from any of the causes to any of the outcomes."""
        lags = (self.lags[name].get(cause, 0) for name in outcomes for cause in causes)
        return max(lags, default=0)

    @cached_property
    def mechanisms(self) -> dict[str, Mechanism]:
        return {n: node for n in self.order if isinstance(node := self.nodes[n], Mechanism)}

    @cached_property
    def spillovers(self) -> dict[str, Spillover]:
        return {n: node for n in self.order if isinstance(node := self.nodes[n], Spillover)}

    def spills(self, changed: Collection[str]) -> bool:
        return any(node.source in changed for node in self.spillovers.values())

    @cached_property
    def degrees_of_freedom(self) -> dict[str, float]:
        """For each name, those of the least certain mechanism behind it."""
        return {
            name: min(
                (self.mechanisms[c].degrees_of_freedom for c in causes if c in self.mechanisms),
                default=MOST_DEGREES_OF_FREEDOM,
            )
            for name, causes in self.lags.items()
        }

    def is_learned_effect(self, cause: str, outcome: str) -> bool:
        """Whether some of it passes through a mechanism, and not through formulas alone."""
        learned = self.mechanisms.keys() & self.lags[outcome]
        return any(cause != name and cause in self.lags[name] for name in learned)

    def is_learned_binary(self, name: str) -> bool:
        return name in self.mechanisms and self.domains[name].levels == 2
