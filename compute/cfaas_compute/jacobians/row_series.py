"""Each row's slopes as series in where its drivers move to.

A driver's part of a score's shift is `(x' - x) * q(x')`, and a pair's is
`(a' - a) * (b' - b) * q(a', b')`. At `x' = x`, `q` is the Jacobian's entry. The slopes run end to
end through static mediators, so an answer evaluates no mechanism.
"""

from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.jacobians.chebyshev import Axis
from cfaas_compute.scm.counterfactual import Moves, Rows
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.model import Formula, Mechanism


@dataclass(frozen=True, eq=False)
class Single:
    axis: Axis
    slopes: Floats  # [term, rows]


@dataclass(frozen=True, eq=False)
class Pair:
    one: str
    other: str
    slopes: Floats  # [term of one, term of other, rows]


@dataclass(frozen=True, eq=False)
class Expansion:
    """One mechanism's series."""

    singles: dict[str, Single]
    pairs: tuple[Pair, ...]
    drivers: tuple[str, ...]
    """Every name through which a change can arrive, with a series or without."""
    mediators: tuple[str, ...]
    """The names that the series run through."""


@dataclass(frozen=True, eq=False)
class Series:
    """Shifts from the stored series."""

    factual: Factual
    expansions: dict[str, Expansion]

    def covers(self, outcome: str, changed: set[str]) -> bool:
        """Whether every way from the `changed` names to `outcome` has a series."""
        node, lags = self.factual.model.nodes.get(outcome), self.factual.model.lags
        if node is None or changed.isdisjoint(lags[outcome]):
            return True
        reads = node.inputs
        if isinstance(node, Mechanism):
            expansion = self.expansions[outcome]
            reads = tuple(name for name in expansion.drivers if not changed.isdisjoint(lags[name]))
            if not changed.isdisjoint(expansion.mediators) or set(reads) - set(expansion.singles):
                return False
        return all(self.covers(name, changed) for name in reads)

    def reads(self, name: str) -> tuple[str, ...]:
        return self.expansions[name].drivers

    def shift(self, name: str, moves: Moves, rows: Rows) -> Floats:
        expansion = self.expansions[name]
        pairs = [pair for pair in expansion.pairs if pair.one in moves and pair.other in moves]
        needed = {source: expansion.singles[source].axis.terms for source in moves}
        for pair in pairs:
            for source, terms in zip((pair.one, pair.other), pair.slopes.shape, strict=False):
                needed[source] = max(needed[source], terms)
        shift, weights = np.zeros(1), {}
        for source, move in moves.items():
            axis, slopes = expansion.singles[source].axis, expansion.singles[source].slopes
            after = self.factual.values[source][rows] + move[:, 0]
            weights[source] = axis(after, needed[source]) * axis.distance(move[:, 0])
            shift = shift + np.einsum("kn,kn->n", slopes[:, rows], weights[source][: len(slopes)])
        for pair in pairs:
            one, other = weights[pair.one], weights[pair.other]
            inner = np.einsum("jkn,kn->jn", pair.slopes[:, :, rows], other[: pair.slopes.shape[1]])
            shift += np.einsum("jn,jn->n", inner, one[: len(inner)])
        return shift[:, None]


def trace_drivers(factual: Factual, name: str) -> tuple[list[str], list[str]]:
    """What a mechanism's score depends on within a step, and the mediators on the way."""
    drivers, mediators, waiting = set(), set(), list(factual.model.nodes[name].inputs)
    while waiting:
        source = waiting.pop()
        if not _is_static_mediator(factual, source):
            drivers.add(source)
        elif source not in mediators:
            mediators.add(source)
            waiting += factual.model.nodes[source].inputs
    return sorted(drivers), sorted(mediators)


def _is_static_mediator(factual: Factual, name: str) -> bool:
    node = factual.model.nodes.get(name)
    if not isinstance(node, Mechanism | Formula) or node.max_lag:
        return False
    return not any(factual.model.is_learned_binary(source) for source in (name, *node.inputs))
