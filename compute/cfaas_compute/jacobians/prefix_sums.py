"""Series summed over blocks of rows, so that a window costs the same on a table of any size.

A knob is one lever under one kind of change. Its tables are series in the knob's amount.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints
from cfaas_compute.jacobians.chebyshev import Axis
from cfaas_compute.jacobians.row_series import Series
from cfaas_compute.scm.counterfactual import Rollout
from cfaas_compute.scm.interventions import Action, Kind, Scenario

BLOCK_ROWS = 128
STRETCHES = 64
"""Draws, errors and pairs are estimated from a sample of each of this many stretches of rows."""
FEWEST_STRETCHES = 3
_NO_ROWS = np.arange(0)

Key = tuple[str, Kind]


def even_edges(rows: int) -> Ints:
    return np.append(np.arange(0, rows, BLOCK_ROWS), rows)


def distance(kind: Kind, amount: float) -> float:
    """Tables hold the move divided by this, so a change of nothing gives exactly 0."""
    return 1.0 if kind == "set" else amount - (kind == "scale")


@dataclass(frozen=True, eq=False)
class Knob:
    axis: Axis
    running: Floats  # [block edge, term]: the sum over all earlier rows
    rough_axis: Axis
    draws: Floats  # [stretch, rough term * draw]
    errors: Floats  # [stretch]

    def doubts(self, shares: Floats | None) -> tuple[Floats, float]:
        """Its draws [rough term, draw] and its error, over `shares` of the stretches or all."""
        if shares is None:
            return self._whole
        return (shares @ self.draws).reshape(-1, DRAWS), float(shares @ self.errors)

    @cached_property
    def _whole(self) -> tuple[Floats, float]:
        return self.doubts(np.ones(len(self.errors)))


@dataclass(frozen=True, eq=False)
class Interplay:
    """What two knobs add to their separate moves."""

    sums: Floats  # [stretch, rough term, rough term]
    errors: Floats  # [stretch]
    scatter: float = 1.0
    """How much that differs between sampled rows that stand for each other, beside its size."""


@dataclass(frozen=True, eq=False)
class Move:
    """A sum's move, its deviation in each draw, and a bound on its error."""

    value: float
    deviations: Floats
    error: float


@dataclass(frozen=True, eq=False)
class Sums:
    """One outcome's tables, over the `rows` of history."""

    outcome: str
    rows: int
    counted: Flags | None
    recorded: Floats  # [block edge, 2]: running sums of the outcome, and of the rows that have it
    knobs: dict[Key, Knob]
    pairs: dict[tuple[Key, Key], Interplay]
    interacting: tuple[tuple[str, str], ...]
    sampled_share: float
    sampled_rows: int
    added_rows: int = 0
    """The last of the rows, which came after the stretches were cut, and so have further ones."""
    near: "Sums | None" = None
    """On a large table, finer tables for small shifts and scalings, whose effects may cancel."""
    step_edges: Ints | None = None
    """Where each step is a block, their first rows and the end. No window then cuts a block."""

    @cached_property
    def block_edges(self) -> Ints:
        return even_edges(self.rows) if self.step_edges is None else self.step_edges

    def serves(self, actions: list[Action], span: slice) -> bool:
        if (span.stop - span.start) * STRETCHES < FEWEST_STRETCHES * self.rows:
            return False
        for action in actions:
            knob = self.knobs.get((action.name, action.kind))
            if knob is None or not isinstance(action.amount, float):
                return False
            if not knob.axis.low <= action.amount <= knob.axis.high:
                return False
        kinds = {action.name: action.kind for action in actions}
        return len(kinds) == len(actions) and all(
            ((one, kinds[one]), (other, kinds[other])) in self.pairs
            for one, other in self._among(kinds)
        )

    def baseline(self, values: Floats, span: slice) -> tuple[float, float]:
        """The outcome's sum over the span, and the number of rows that have it."""
        first, last, edges = self._split(span)
        total, count = (self.recorded[last] - self.recorded[first]).tolist()
        return total + (values[edges].sum() if len(edges) else 0.0), count + len(edges)

    def move(self, series: Series, actions: list[Action], span: slice) -> Move:
        """For `actions` that it serves, acting on every row of the span."""
        if not actions:
            return Move(0.0, np.zeros(DRAWS), 0.0)
        first, last, edges = self._split(span)
        whole = span.stop - span.start == self.rows
        shares = None if whole else self._shares(span.start, span.stop)
        value, error, size, deviations, rough = 0.0, 0.0, 0.0, np.zeros(DRAWS), {}
        for action in actions:
            assert isinstance(action.amount, float)
            knob, far = self.knobs[action.name, action.kind], distance(action.kind, action.amount)
            terms = knob.running[last] - knob.running[first]
            own = far * float(terms @ knob.axis.at(action.amount))
            rough[action.name] = action.kind, far * knob.rough_axis.at(action.amount), abs(far)
            draws, missed = knob.doubts(shares)
            deviations += rough[action.name][1] @ draws
            value, size, error = value + own, size + abs(own), error + abs(far) * missed
        if pairs := self._among(rough):
            inner = self._shares(self.block_edges.item(first), self.block_edges.item(last))
            sizes, scatters = [], []
            for one, other in pairs:
                (kind, terms, far), (other_kind, other_terms, other_far) = rough[one], rough[other]
                table = self.pairs[(one, kind), (other, other_kind)]
                added = table.sums @ other_terms @ terms
                value += float(inner @ added)
                error += far * other_far * float(inner @ table.errors)
                sizes.append(float(inner @ np.abs(added)))
                scatters.append(table.scatter * sizes[-1])
            sampled = max(inner.sum() * self.sampled_rows, 1.0)
            error += 3 * math.hypot(*scatters) * math.sqrt((1 - self.sampled_share) / sampled)
            # Three at once add about as much to the pairs as the pairs add to the singles.
            if len({name for pair in pairs for name in pair}) < 2 * len(pairs):
                error += sum(sizes) ** 2 / (size + 1e-300)
        if len(edges):
            world = Scenario((tuple(actions),)).world(series.factual, edges)
            moved = Rollout(series.factual, edges, world, series).move(self.outcome)
            value += 0.0 if moved is None else moved.sum()
        return Move(float(value), deviations, float(error))

    def _among(self, names: Collection[str]) -> list[tuple[str, str]]:
        if len(names) < 2:
            return []
        if len(names) < 4:
            return [pair for pair in combinations(sorted(names), 2) if pair in self.interacting]
        return [(one, other) for one, other in self.interacting if one in names and other in names]

    def _split(self, span: slice) -> tuple[int, int, Ints]:
        """The edges of the whole blocks within the span, and its other rows."""
        if (span.start, span.stop) == (0, self.rows):
            return 0, len(self.recorded) - 1, _NO_ROWS
        first, after = self.block_edges.searchsorted([span.start, span.stop + 1]).tolist()
        if (last := after - 1) <= first:
            first, last, edges = 0, 0, np.arange(span.start, span.stop)
        else:
            start, stop = self.block_edges.item(first), self.block_edges.item(last)
            if (start, stop) == (span.start, span.stop):
                return first, last, _NO_ROWS
            edges = np.concatenate([np.arange(span.start, start), np.arange(stop, span.stop)])
        return first, last, edges if self.counted is None else edges[self.counted[edges]]

    def _shares(self, start: int, stop: int) -> Floats:
        """How much of each stretch lies between two rows."""
        firsts, stops, sizes = self._stretches
        inside = np.minimum(stops, stop) - np.maximum(firsts, start)
        return np.asarray(np.maximum(inside, 0.0) / sizes)

    @cached_property
    def _stretches(self) -> tuple[Floats, Floats, Floats]:
        cut = self.rows - self.added_rows
        firsts = np.arange((self.rows - 1) * STRETCHES // cut + 1) * cut / STRETCHES
        stops = np.r_[firsts[1:], self.rows]
        return firsts, stops, stops - firsts
