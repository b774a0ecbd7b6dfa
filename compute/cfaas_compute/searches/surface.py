"""A dense grid's figures from a coarse part of it, by splines along each smooth axis."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np
from scipy.interpolate import make_interp_spline

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.model import Formula

Value = TypeVar("Value")

FEWEST_KNOTS = 5
_STEPS = ("<", "<=", ">", ">=", "==", "!=", "and", "or", "not", "if", "round", "floor", "ceil", "%")


def is_continuous(factual: Factual, lever: str, outcome: str) -> bool:
    """Whether no formula on the way can jump as the lever moves."""

    def jumps(part: Expression) -> bool:
        tested = part.args[0] if part.op == "if" else part
        if part.op in _STEPS and any(lever in factual.model.lags[name] for name in tested.names):
            return True
        return any(map(jumps, part.args))

    nodes = (factual.model.nodes.get(name) for name in factual.model.lags[outcome])
    return not any(jumps(node.expression) for node in nodes if isinstance(node, Formula))


@dataclass(frozen=True, eq=False)
class Ruler:
    """One axis. `knots` are places among its `amounts`, in ascending order of amount."""

    amounts: Floats
    knots: Ints

    @classmethod
    def whole(cls, size: int) -> "Ruler":
        return cls(np.arange(size, dtype=float), np.arange(size))

    @classmethod
    def coarse(cls, amounts: Floats, count: int, pinned: float | None) -> "Ruler":
        """About `count` knots, evenly spread. The amount `pinned`, if it occurs, is one."""
        distinct, places = np.unique(amounts, return_index=True)
        if len(distinct) <= count:
            return cls.whole(len(amounts))
        chosen = np.rint(np.linspace(0, len(distinct) - 1, count)).astype(int)
        if pinned in distinct:
            chosen = np.union1d(chosen, np.flatnonzero(distinct == pinned))
        return cls(amounts, places[chosen])

    @property
    def is_whole(self) -> bool:
        return len(self.knots) == len(self.amounts)

    def finer(self) -> "Ruler":
        """With one more knot between each two."""
        distinct, places = np.unique(self.amounts, return_index=True)
        ranks = distinct.searchsorted(self.amounts[self.knots])
        return Ruler(self.amounts, places[np.union1d(ranks, (ranks[1:] + ranks[:-1]) // 2)])

    @cached_property
    def weights(self) -> dict[int, Floats]:
        """[amount, knot], by the spline's degree. A knot's own figures pass through unchanged."""
        at = self.amounts[self.knots]
        hits = self.amounts[:, None] == at
        splines = {k: make_interp_spline(at, np.eye(len(at)), k=k) for k in (2, 3, 4)}
        on_a_knot = hits.any(axis=1, keepdims=True)
        return {k: np.where(on_a_knot, hits, spline(self.amounts)) for k, spline in splines.items()}

    def steady(self, judge: Callable[[int], Value]) -> list[Value]:
        """`judge` at each place, taken as the same between two places where it agrees."""
        order = np.argsort(self.amounts, kind="stable")
        ranks = np.argsort(order)
        found = {rank: judge(order[rank]) for rank in {0, len(order) - 1, *ranks[self.knots]}}
        gaps = list(pairwise(sorted(found)))
        for low, high in gaps:
            if found[low] == found[high]:
                found.update(dict.fromkeys(range(low, high), found[low]))
            elif (middle := (low + high) // 2) > low:
                found[middle] = judge(order[middle])
                gaps += [(low, middle), (middle, high)]
        return [found[rank] for rank in ranks]


def knots_of(rulers: Sequence[Ruler]) -> Ints:
    """The places, in the flattened grid, at which every axis has a knot."""
    mesh = np.meshgrid(*(ruler.knots for ruler in rulers), indexing="ij")
    return np.ravel_multi_index(mesh, [len(ruler.amounts) for ruler in rulers]).ravel()


def spread(rulers: Sequence[Ruler], at_knots: Floats, degree: int = 3) -> Floats:
    """From [knot, figure] to [place, figure]."""
    return _spread(rulers, at_knots, [degree] * len(rulers))


def doubts(rulers: Sequence[Ruler], at_knots: Floats) -> Iterator[Floats]:
    """For each axis, how far splines of other degrees along it are from the cubic one [place]."""
    cubic = spread(rulers, at_knots[:, None])
    for axis, ruler in enumerate(rulers):
        worst = np.zeros_like(cubic)
        for degree in () if ruler.is_whole else (2, 4):
            degrees = [degree if other == axis else 3 for other in range(len(rulers))]
            worst = np.maximum(worst, np.abs(_spread(rulers, at_knots[:, None], degrees) - cubic))
        yield worst[:, 0]


def _spread(rulers: Sequence[Ruler], at_knots: Floats, degrees: list[int]) -> Floats:
    table = at_knots.reshape(*(len(ruler.knots) for ruler in rulers), -1)
    for axis, (ruler, degree) in enumerate(zip(rulers, degrees, strict=True)):
        if ruler.is_whole:
            table = table.take(np.argsort(ruler.knots), axis)
        else:
            table = np.moveaxis(np.tensordot(ruler.weights[degree], table, (1, axis)), 0, axis)
    return table.reshape(-1, table.shape[-1])
