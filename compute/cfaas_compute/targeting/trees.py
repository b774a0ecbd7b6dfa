"""A short tree that sorts rows by their effects, and the best option for each of its leaves.

The tree is a causal tree (Athey and Imbens, 2016) on doubly robust scores: a split must take more
off their sum of squares than chance would. Under a capacity the leaves are filled in the order of
their gain for each row, and one that does not fit is cut down. Only the `choosing` rows' scores are
read, so the `judging` rows can judge the result.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints

MOST_LEAVES = 40
"""No leaf is smaller than one of this many equal ones."""
CUTS = 48
CUTS_TO_FIT = 400
"""A capacity is filled more finely than a tree is split."""


class Feature(NamedTuple):
    """A row with NaN passes no test of it."""

    values: Floats
    is_category: bool


class Test(NamedTuple):
    """low <= x < high, or x is one of the `levels`."""

    low: float = -np.inf
    high: float = np.inf
    levels: tuple[int, ...] | None = None

    def passes(self, values: Floats) -> Flags:
        if self.levels is not None:
            return np.isin(values, self.levels)
        return np.asarray((values >= self.low) & (values < self.high))


@dataclass(frozen=True, eq=False)
class Leaf:
    rows: Ints
    tests: dict[int, Test]
    """By the feature's place."""
    option: int = 0
    parts: tuple["Leaf", ...] = ()

    @property
    def leaves(self) -> list["Leaf"]:
        return [leaf for part in self.parts for leaf in part.leaves] or [self]


class _Bins(NamedTuple):
    """A leaf's rows in the order of one feature. A run of bins is known by its two edges."""

    running: Floats
    """[edge, 3 + option]: the choosing rows' weight, their count, the judging rows' count, and the
    weighted gains, up to each edge."""
    rows: Floats
    """[edge]: all the rows, which a capacity counts."""
    test: Callable[[int, int], Test]


@dataclass(frozen=True, eq=False)
class PolicyTree:
    features: list[Feature]
    gains: Floats
    """[option, rows]: each score less the first option's. More is better."""
    weights: Floats
    choosing: Flags
    judging: Flags
    depth: int
    fewest: int
    """The least rows of a leaf, among the choosing ones and among the judging ones."""
    allows: Callable[[Ints], bool] = lambda _: True
    """Whether some rows may be a leaf, beyond their number."""

    @cached_property
    def root(self) -> Leaf:
        return self._grown(Leaf(np.arange(len(self.weights)), {}), self.depth)

    def assigned(self, capacity: int) -> list[Leaf]:
        """Disjoint leaves, with at most `capacity` rows in all. The rest keep the first option."""
        if not self.choosing.any():
            return []
        best = (
            replace(its, option=int(self._means(its.rows).argmax())) for its in self.root.leaves
        )
        found, ranked = [], sorted(best, key=self._worth, reverse=True)
        while ranked and self._worth(leaf := ranked.pop(0)) > 0:
            if len(leaf.rows) <= capacity:
                found.append(leaf)
                capacity -= len(leaf.rows)
            elif parts := self._cut_down(leaf, capacity):
                ranked = sorted([*ranked, *parts], key=self._worth, reverse=True)
        return _joined(self.root, found)

    def _worth(self, leaf: Leaf) -> float:
        """For each row that it takes of the capacity."""
        rows = leaf.rows[self.choosing[leaf.rows]]
        return float(self.gains[leaf.option, rows] @ self.weights[rows] / len(rows))

    def _means(self, rows: Ints) -> Floats:
        weights = self.weights[rows] * self.choosing[rows]
        return np.asarray(self.gains[:, rows] @ weights / weights.sum())

    def _grown(self, leaf: Leaf, depth: int) -> Leaf:
        """By one cut, or by two, since a band that gains may have losers on both its sides."""
        rows = leaf.rows[self.choosing[leaf.rows]]
        if not depth or len(rows) < 2 * self.fewest:
            return leaf
        mean, weights = self._means(rows), self.weights[rows]
        noise = ((self.gains[:, rows].T - mean) ** 2).sum(axis=1) @ weights**2 / weights.sum()
        # The extended Bayesian information criterion (Chen and Chen, 2008), for one more mean.
        price = np.log(len(rows) * len(self.features)) * noise + 1e-300
        fewest, most = max(self.fewest, self.choosing.sum() / MOST_LEAVES), 0.0
        best: list[Leaf] = []
        for at, bins in self._bins(leaf, range(len(self.features)), CUTS):
            last = len(bins.rows) - 1
            low, high = np.array(np.triu_indices(last, 1)) + 1
            edges = np.array([0 * low, low, high, 0 * low + last])
            sums = np.diff(bins.running[edges], axis=0)  # [part, split, 3 + option]
            gaps = sums[..., 3:] - sums[..., :1] * mean
            drops = ((gaps**2).sum(axis=2) / (sums[..., 0] + 1e-300)).sum(axis=0)
            is_large = (sums[..., 1] >= fewest) & (sums[..., 2] >= self.fewest)
            is_large[2] |= high == last
            drops = np.where(is_large.all(axis=0), drops - price * (1 + (high < last)), 0)
            if drops.max() > most:
                runs = pairwise(np.unique(edges[:, drops.argmax()]).tolist())
                parts = [self._part(leaf, at, bins.test(*run)) for run in runs]
                if all(self.allows(part.rows) for part in parts):
                    best, most = parts, drops.max()
        return replace(leaf, parts=tuple(self._grown(part, depth - 1) for part in best))

    def _cut_down(self, leaf: Leaf, capacity: int) -> list[Leaf]:
        """Its part that gains most within the capacity, by one more test or by a tighter one."""
        best, most = [], 0.0
        usable = range(len(self.features)) if len(leaf.tests) < self.depth else leaf.tests
        for at, bins in self._bins(leaf, usable, CUTS_TO_FIT):
            inner, last = np.arange(1, len(bins.rows) - 1), len(bins.rows) - 1
            low, high = np.r_[0 * inner, inner], np.r_[inner, 0 * inner + last]
            sums = bins.running[high] - bins.running[low]
            fits = (sums[:, 1:3].min(axis=1) >= self.fewest) & (
                bins.rows[high] - bins.rows[low] <= capacity
            )
            if (gains := sums[:, 3 + leaf.option] * fits).max() > most:
                test = bins.test(low[gains.argmax()], high[gains.argmax()])
                if self.allows((part := self._part(leaf, at, test)).rows):
                    best, most = [part], gains.max()
        return best

    def _part(self, leaf: Leaf, at: int, test: Test) -> Leaf:
        rows = leaf.rows[test.passes(self.features[at].values[leaf.rows])]
        return Leaf(rows, leaf.tests | {at: test}, leaf.option)

    def _bins(self, leaf: Leaf, places: Iterable[int], most: int) -> Iterator[tuple[int, _Bins]]:
        for at in places:
            values, is_category = self.features[at]
            rows = leaf.rows[~np.isnan(values[leaf.rows])]
            if self.choosing[rows].sum() < self.fewest:
                continue
            if is_category:
                bins, ordered = self._by_level(values[rows].astype(int), rows)
                count, test = len(ordered), partial(_among, ordered)
            else:
                cuts, outer = _round_cuts(values[rows], most), leaf.tests.get(at, Test())
                bins, count = cuts.searchsorted(values[rows], "right"), len(cuts) + 1
                test = partial(_between, [outer.low, *cuts.tolist(), outer.high])
            choosing = self.choosing[rows]
            weights = self.weights[rows] * choosing
            parts = [
                np.ones(len(rows)),
                weights,
                choosing,
                self.judging[rows],
                *(self.gains[:, rows] * weights),
            ]
            sums = [np.bincount(bins + 1, its, count + 1) for its in parts]
            running: Floats = np.cumsum(sums, axis=1, dtype=float)
            if count > 1:
                yield at, _Bins(running[1:].T, running[0], test)

    def _by_level(self, codes: Ints, rows: Ints) -> tuple[Ints, list[list[int]]]:
        """At most CUTS bins of levels, along the direction in which their gains differ most."""
        levels, place = np.unique(codes, return_inverse=True)
        weights = self.weights[rows] * self.choosing[rows]
        gaps = self.gains[:, rows] - self._means(rows)[:, None]
        totals = np.bincount(place, weights) + 1e-300
        means = np.array([np.bincount(place, its * weights) for its in gaps]) / totals
        order = np.argsort(np.linalg.eigh((means * totals) @ means.T)[1][:, -1] @ means)
        count = min(len(levels), CUTS)
        bins = np.argsort(order) * count // len(levels)
        return bins[place], [levels[bins == at].tolist() for at in range(count)]


def _among(bins: list[list[int]], low: int, high: int) -> Test:
    return Test(levels=tuple(sorted(level for its in bins[low:high] for level in its)))


def _between(edges: list[float], low: int, high: int) -> Test:
    return Test(edges[low], edges[high])


def _joined(node: Leaf, chosen: list[Leaf]) -> list[Leaf]:
    """With one rule in place of a node's leaves, where they hold all its rows and one option."""
    inside = [one for one in chosen if np.isin(one.rows[:1], node.rows).all()]
    is_whole = sum(len(one.rows) for one in inside) == len(node.rows)
    if is_whole and len({one.option for one in inside}) == 1:
        return [Leaf(node.rows, node.tests, inside[0].option)]
    return [one for part in node.parts for one in _joined(part, inside)] if node.parts else inside


def _round_cuts(values: Floats, most: int) -> Floats:
    """Near evenly spaced quantiles, each in as few digits as tell it from the one before."""
    marks = np.unique(np.quantile(values, np.arange(most + 1) / (most + 1), method="higher"))
    low, high = marks[:-1], marks[1:]
    units = 10.0 ** np.floor(np.log10(high - low))
    return np.unique([float(f"{its:.12g}") for its in np.floor(high / units + 1e-9) * units])
