"""Level shifts and slow ramps, as changepoints between flat or sloped segments.

Cuts are proposed by optimal partitioning (Jackson et al., 2005), which minimises

    sum over segments of min(SSE about the mean, SSE about a line + penalty / 2) + penalty

That cost assumes independent noise. So each cut is then tested against autocorrelated noise, and
the weakest is dropped until all pass.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack
from scipy.signal import lfilter

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events.shapes import Shape

# Cuts are proposed among this many places, since the partition's cost is quadratic in them.
GRID = 100
# A line through fewer points leaves almost no residual to judge it by.
SHORTEST_SEGMENT = 4
# Longer stretches are averaged in blocks down to this, to bound a test's cost.
TESTED_STEPS = 2000
# A cut must remove this share of the squared error that is left, and a slope half as much.
MATERIAL_SHARE = 0.15
# Error below this share of the series' variance is not worth a cut.
VISIBLE = 0.02
# Twice the log likelihood ratio that a cut needs: a z of 4, as its place was searched for.
THRESHOLD = 16.0
# The widths tried for a shift that takes several steps.
GRADUAL_STEPS = (2, 4, 8)
# How much each test of a cut counts, beside that of a new level and slope.
DRIFT_WEIGHT = 1.6
GRADUAL_WEIGHT = 1.3
SCALE_WEIGHT = 0.5


class _SegmentCosts:
    """The cost of any stretch as one flat or sloped segment, in constant time."""

    def __init__(self, values: Floats) -> None:
        terms = np.stack([values, values * np.arange(len(values)), values**2])
        self.sums = np.pad(np.cumsum(terms, axis=1), ((0, 0), (1, 0)))

    def errors(self, first: ArrayLike, stop: ArrayLike) -> tuple[Floats, Floats]:
        """The squared error about the mean, and about a line."""
        first, stop = np.asarray(first), np.asarray(stop)
        total, moment, squares = (sums[stop] - sums[first] for sums in self.sums)
        count = np.maximum(stop - first, 2.0)
        cross_product = moment - total * (first + stop - 1) / 2
        flat = np.where(stop - first >= SHORTEST_SEGMENT, squares - total**2 / count, np.inf)
        return flat, flat - 12 * cross_product**2 / (count**3 - count)

    def cost(self, first: ArrayLike, stop: ArrayLike, penalty: float) -> Floats:
        flat, sloped = self.errors(first, stop)
        return np.asarray(np.minimum(flat, sloped + penalty / 2))


def find_changepoints(values: Floats) -> Iterator[tuple[Shape, float, int, float]]:
    """Each change's shape, size, next cut and margin over the threshold. `values` has no gaps."""
    if len(values) < 4 * SHORTEST_SEGMENT or np.ptp(values) <= 1e-9 * np.abs(values).max():
        return
    scale = values.std()
    values = (values - values.mean()) / scale
    segments = _SegmentCosts(values)
    edges, penalty = _propose(segments, len(values))
    statistic = cache(lambda around: _test_statistic(values, *around))
    while len(edges) > 2:
        edges = _refine(segments, edges, penalty)
        ratios = [statistic(around) for around in _triples(edges)]
        if min(ratios) >= THRESHOLD:
            break
        del edges[1 + int(np.argmin(ratios))]
    for around in _triples(edges):
        shape, size = _describe(values, *around)
        yield shape, float(size * scale), around[2], statistic(around) ** 0.5 - THRESHOLD**0.5


def _triples(edges: list[int]) -> list[tuple[int, int, int]]:
    return list(zip(edges, edges[1:], edges[2:], strict=False))


def _propose(segments: _SegmentCosts, steps: int) -> tuple[list[int], float]:
    """The edges of the best segments on a coarse grid, and the penalty of a cut that chose them."""
    grid = np.unique(np.linspace(0, steps, GRID + 1).astype(int))
    flat, sloped = segments.errors(grid[:, None], grid)
    share = max(min(MATERIAL_SHARE, 150 / steps), 12 / steps)
    edges, left = np.array([0, len(grid) - 1]), sloped[0, -1]
    # The penalty follows the error that is left, so each round may afford more cuts.
    for _ in range(4):
        penalty, known = float(share * (left + VISIBLE * steps)), len(edges)
        edges = _optimal_partition(np.minimum(flat, sloped + penalty / 2) + penalty)
        left = sloped[edges[:-1], edges[1:]].sum()
        if len(edges) == known:
            break
    return grid[edges].tolist(), penalty


def _optimal_partition(cost: Floats) -> Ints:
    """The cheapest way from the first grid point to the last, by dynamic programming."""
    best, previous = cost[0].copy(), np.zeros(len(cost), dtype=int)
    while True:
        options = best[:, None] + cost
        before = options.argmin(axis=0)
        total = options[before, np.arange(len(cost))]
        better = total < best
        if not better.any():
            break
        best[better], previous[better] = total[better], before[better]
    path = [len(cost) - 1]
    while path[-1]:
        path.append(previous[path[-1]])
    return np.array(path[::-1])


def _refine(segments: _SegmentCosts, edges: list[int], penalty: float) -> list[int]:
    """Move each cut to its best step between its neighbours."""
    edges = list(edges)
    for index in range(1, len(edges) - 1):
        first, stop = edges[index - 1], edges[index + 1]
        cuts = np.arange(first, stop)
        costs = segments.cost(first, cuts, penalty) + segments.cost(cuts, stop, penalty)
        edges[index] = int(cuts[costs.argmin()])
    return edges


def _test_statistic(values: Floats, first: int, cut: int, stop: int) -> float:
    """The evidence for a cut against a smooth curve or a random walk, on the chi-squared scale."""
    block = -(-(stop - first) // TESTED_STEPS)
    first += (cut - first) % block
    stop -= (stop - cut) % block
    values = values[first:stop].reshape(-1, block).mean(axis=1)
    cut = (cut - first) // block
    if min(cut, len(values) - cut) < 3 or _is_curve(values, cut):
        return 0.0
    changes = np.diff(values)
    before, after = changes[: cut - 1], changes[cut:]
    tests = (
        _structural_break(values, cut),
        DRIFT_WEIGHT * _drift_change(before, after),
        GRADUAL_WEIGHT * _gradual_shift(changes, cut),
    )
    return max(tests) + SCALE_WEIGHT * _scale_change(before, after)


def _sequential_squares(*columns: ArrayLike) -> Floats:
    """Each column's sequential sum of squares in a regression of the last, and then the SSE."""
    last = lapack.dgeqrf(np.array(columns, float).T, overwrite_a=1)[0][: len(columns), -1]
    explained = np.zeros(len(columns))
    explained[: len(last)] = last**2
    return explained


def _is_curve(values: Floats, cut: int) -> bool:
    """Whether one gentle bend, such as compound growth, fits as well as two straight segments."""
    age = (np.arange(len(values)) - cut) / len(values)
    bent = _sequential_squares(age**0, age, age**2, values)[-1]
    broken = _sequential_squares(age**0, age, age >= 0, np.maximum(age, 0), values)[-1]
    return bool(bent < broken)


def _structural_break(values: Floats, cut: int) -> float:
    """n log(SSE without / SSE with) a new level and slope, in an autoregression with a trend."""
    age = np.arange(1.0, len(values)) - cut
    slow = lfilter([0.25], [1, -0.75], values - values[0])
    plain = [np.ones(len(age)), age / len(age), values[:-1], slow[:-1]]
    explained = _sequential_squares(
        *plain, age >= 0, age == 0, np.maximum(age, 0) / len(age), values[1:]
    )
    gain = explained[len(plain) : -1].sum() / (explained[-1] + 1e-12 * len(age))
    return float(max(len(age) - len(explained), 0) * np.log1p(gain))


def _drift_change(before: Floats, after: Floats) -> float:
    """The squared t statistic of a random walk's drift changing."""
    variance = (before.var() * len(before) + after.var() * len(after)) / (
        len(before) + len(after) - 2
    )
    squared_error = (variance + 1e-12) * (1 / len(before) + 1 / len(after))
    return float((after.mean() - before.mean()) ** 2 / squared_error)


def _gradual_shift(changes: Floats, cut: int) -> float:
    """The squared z statistic, for a random walk, of a shift over a few steps around the cut."""
    ratios = [0.0]
    for width in GRADUAL_STEPS:
        if len(changes) > 4 * width:
            during = np.abs(np.arange(len(changes)) - cut + 1) <= width // 2
            rest = changes[~during]
            ratios.append(
                (changes[during] - rest.mean()).sum() ** 2 / during.sum() / (rest.var() + 1e-12)
            )
    return float(max(ratios))


def _scale_change(before: Floats, after: Floats) -> float:
    """Twice the log likelihood ratio for the two sides' changes having different Laplace scales."""
    counts = np.array([len(before), len(after)]) - 1
    sizes = np.array([np.abs(one - one.mean()).mean() for one in (before, after)]) + 1e-6
    return float(2 * counts @ np.log(counts @ sizes / counts.sum() / sizes))


def _describe(values: Floats, first: int, cut: int, stop: int) -> tuple[Shape, float]:
    """Whichever of a shift and a ramp fits better, with its size."""
    segment, line = values[first:stop], np.vander(np.linspace(-1, 1, stop - first), 2)
    fits = []
    for shape in (Shape("shift", cut), Shape("ramp", cut)):
        design = np.column_stack([shape.regressor(stop, first), line])
        coefficients = np.linalg.lstsq(design, segment)[0]
        fits.append((np.sum((segment - design @ coefficients) ** 2), shape, float(coefficients[0])))
    return min(fits, key=lambda fit: fit[0])[1:]
