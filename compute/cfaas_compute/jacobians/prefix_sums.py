"""The series summed along the table, so that a window costs the same on a table of any size.

For one lever under one kind of change, the sum of the rows' moves is a smooth function of the
amount. Its Chebyshev coefficients are stored as running sums over blocks of rows, and so are
those of its deviations in each draw, over longer blocks.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.jacobians.chebyshev import Axis
from cfaas_compute.scm.interventions import Action, Kind

FEWEST_LONG_BLOCKS = 8
"""They hold a sixteenth of the fit's sample, and leave out at most a fifth of a window."""
DRAWS_TOLERANCE = 0.05
"""The share of an interval's width by which a sample would be off too."""


@dataclass(frozen=True, eq=False)
class MainEffectSums:
    """One lever's, under one kind of change. Each holds a move divided by its `distance`."""

    axis: Axis
    moves: Floats  # [edge, name, term]
    draws: Floats | None  # [long edge, name, draw, term], from the fit's sample
    errors: Floats | None  # [long edge, name, node, 2]: the series' error, and its variance
    clipped: tuple[tuple[str, ...], ...]
    """At each node, the outcomes whose bounds take a part of the change."""


class SummedUncertainty(NamedTuple):
    deviations: Floats  # [name, draw]
    errors: Floats  # [name]
    clipped: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class PrefixSums:
    """Of some names, over the rows of history that have them all."""

    names: tuple[str, ...]
    edges: Ints
    """Each block's first row, and the end. They lie on steps."""
    recorded: Floats  # [edge, name]
    long_edges: Ints
    sampled_importance: Floats  # [long edge]
    main_effects: dict[tuple[str, Kind], MainEffectSums]

    def serves(self, actions: list[Action]) -> bool:
        return len({action.name for action in actions}) == len(actions) and all(
            (sums := self.main_effects.get((action.name, action.kind)))
            and isinstance(action.amount, float)
            and sums.axis.low <= action.amount <= sums.axis.high
            for action in actions
        )

    def has_draws(self, actions: list[Action], span: slice) -> bool:
        """Levers that move together have draws that are not the sum of their own."""
        if len(actions) > 1 or not self.serves(actions):
            return False
        first, last = _within(self.long_edges, span)
        return (
            last - first >= FEWEST_LONG_BLOCKS
            and self.sampled_importance[last] > self.sampled_importance[first]
            and all(self._draws_converge(action, first, last) for action in actions)
        )

    def _draws_converge(self, action: Action, first: int, last: int) -> bool:
        """Draws that explode at a far amount, as a price nears 0, spoil the series everywhere."""
        sums, amount, _ = self._find(action)
        if sums.draws is None or sums.axis.discrete:
            return sums.draws is not None
        terms = sums.draws[last] - sums.draws[first]
        tail, whole = np.abs(terms[..., -2:]).sum(axis=-1), terms @ sums.axis.at(amount)
        return bool(np.all(np.vecdot(tail, tail) <= DRAWS_TOLERANCE**2 * np.vecdot(whole, whole)))

    def blocks_within(self, span: slice) -> tuple[int, int]:
        """The first and last edge of the whole blocks. They are equal if there is none."""
        return _within(self.edges, span)

    def move(self, action: Action, first: int, last: int) -> tuple[Floats, Floats]:
        """[name]: the move between two edges, and its error as the last two terms show it."""
        sums, amount, far = self._find(action)
        terms = far * (sums.moves[last] - sums.moves[first])
        error = np.abs(terms[:, -2:]).sum(axis=1) * (not sums.axis.discrete)
        return terms @ sums.axis.at(amount), error

    def uncertainty(self, action: Action, span: slice, importance: float) -> SummedUncertainty:
        """Of the long blocks in the span, scaled to the `importance` of all its rows."""
        (sums, amount, far), (first, last) = self._find(action), _within(self.long_edges, span)
        assert sums.draws is not None and sums.errors is not None
        far *= importance / (self.sampled_importance[last] - self.sampled_importance[first])
        node = int(np.abs(sums.axis.nodes - amount).argmin())
        near = slice(node, node + 1) if sums.axis.discrete else slice(max(node - 1, 0), node + 2)
        bias, variance = (sums.errors[last, :, near] - sums.errors[first, :, near]).transpose(
            2, 0, 1
        )
        return SummedUncertainty(
            far * (sums.draws[last] - sums.draws[first]) @ sums.axis.at(amount),
            abs(far) * (np.abs(bias) + 2 * np.sqrt(np.abs(variance))).max(axis=1),
            sums.clipped[node] if far else (),
        )

    def _find(self, action: Action) -> tuple[MainEffectSums, float, float]:
        assert isinstance(action.amount, float)
        sums = self.main_effects[action.name, action.kind]
        return sums, action.amount, distance(action.kind, action.amount)


def distance(kind: Kind, amount: float) -> float:
    """From a change of nothing, which therefore gives exactly 0."""
    return 1.0 if kind == "set" else amount - (kind == "scale")


def _within(edges: Ints, span: slice) -> tuple[int, int]:
    first, after = edges.searchsorted([span.start, span.stop + 1]).tolist()
    return first, max(after - 1, first)
