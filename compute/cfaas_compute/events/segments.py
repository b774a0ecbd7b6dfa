"""Level shifts and slow ramps, found by cutting a series into flat or sloped pieces."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack
from scipy.signal import lfilter

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events.shapes import Shape

GRID = 100
SHORTEST_PIECE = 4
TESTED_STEPS = 2000
# A cut must remove this share of the squared error that is left, and a slope half as much.
MATERIAL_SHARE = 0.15
# Error below this share of the series' variance is not worth a cut.
VISIBLE = 0.02
# Twice the log likelihood ratio that a cut needs.
THRESHOLD = 16.0
MOVE_STEPS = (2, 4, 8)
# How much each test of a cut counts, beside that of a new level and slope.
TURN_WEIGHT = 1.6
MOVE_WEIGHT = 1.3
ROUGHNESS_WEIGHT = 0.5


class _Pieces:
    """The cost of any stretch as one flat or sloped piece, in constant time."""

    def __init__(self, values: Floats) -> None:
        terms = np.stack([values, values * np.arange(len(values)), values**2])
        self.sums = np.pad(np.cumsum(terms, axis=1), ((0, 0), (1, 0)))

    def errors(self, first: ArrayLike, stop: ArrayLike) -> tuple[Floats, Floats]:
        """The squared error about the mean, and about a line."""
        first, stop = np.asarray(first), np.asarray(stop)
        total, moment, squares = (sums[stop] - sums[first] for sums in self.sums)
        count = np.maximum(stop - first, 2.0)
        tilt = moment - total * (first + stop - 1) / 2
        flat = np.where(stop - first >= SHORTEST_PIECE, squares - total**2 / count, np.inf)
        return flat, flat - 12 * tilt**2 / (count**3 - count)

    def cost(self, first: ArrayLike, stop: ArrayLike, price: float) -> Floats:
        flat, sloped = self.errors(first, stop)
        return np.asarray(np.minimum(flat, sloped + price / 2))


def slow_changes(values: Floats) -> Iterator[tuple[Shape, float, int, float]]:
    """Each change's shape, size, next cut and margin over the threshold. `values` has no gaps."""
    if len(values) < 4 * SHORTEST_PIECE or np.ptp(values) <= 1e-9 * np.abs(values).max():
        return
    scale = values.std()
    values = (values - values.mean()) / scale
    pieces = _Pieces(values)
    edges, price = _propose(pieces, len(values))
    evidence = cache(lambda around: _evidence(values, *around))
    while len(edges) > 2:
        edges = _settle(pieces, edges, price)
        ratios = [evidence(around) for around in _triples(edges)]
        if min(ratios) >= THRESHOLD:
            break
        del edges[1 + int(np.argmin(ratios))]
    for around in _triples(edges):
        shape, size = _describe(values, *around)
        yield shape, float(size * scale), around[2], evidence(around) ** 0.5 - THRESHOLD**0.5


def _triples(edges: list[int]) -> list[tuple[int, int, int]]:
    return list(zip(edges, edges[1:], edges[2:], strict=False))


def _propose(pieces: _Pieces, steps: int) -> tuple[list[int], float]:
    """The edges of the best pieces on a coarse grid, and the price of a cut that chose them."""
    grid = np.unique(np.linspace(0, steps, GRID + 1).astype(int))
    flat, sloped = pieces.errors(grid[:, None], grid)
    share = max(min(MATERIAL_SHARE, 150 / steps), 12 / steps)
    edges, left = np.array([0, len(grid) - 1]), sloped[0, -1]
    # The price follows the error that is left, so each round may afford more cuts.
    for _ in range(4):
        price, known = float(share * (left + VISIBLE * steps)), len(edges)
        edges = _cheapest(np.minimum(flat, sloped + price / 2) + price)
        left = sloped[edges[:-1], edges[1:]].sum()
        if len(edges) == known:
            break
    return grid[edges].tolist(), price


def _cheapest(cost: Floats) -> Ints:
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


def _settle(pieces: _Pieces, edges: list[int], price: float) -> list[int]:
    """Move each cut to its best step between its neighbours."""
    edges = list(edges)
    for index in range(1, len(edges) - 1):
        first, stop = edges[index - 1], edges[index + 1]
        cuts = np.arange(first, stop)
        costs = pieces.cost(first, cuts, price) + pieces.cost(cuts, stop, price)
        edges[index] = int(cuts[costs.argmin()])
    return edges


def _evidence(values: Floats, first: int, cut: int, stop: int) -> float:
    """How unlike a smooth or wandering course the cut is, as twice a log likelihood ratio."""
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
        _break(values, cut),
        TURN_WEIGHT * _turn(before, after),
        MOVE_WEIGHT * _move(changes, cut),
    )
    return max(tests) + ROUGHNESS_WEIGHT * _roughness(before, after)


def _explained(*columns: ArrayLike) -> Floats:
    """What each column in turn explains of the last one, and then what is left of it."""
    last = lapack.dgeqrf(np.array(columns, float).T, overwrite_a=1)[0][: len(columns), -1]
    explained = np.zeros(len(columns))
    explained[: len(last)] = last**2
    return explained


def _is_curve(values: Floats, cut: int) -> bool:
    """Whether one gentle bend, such as compound growth, fits as well as two straight pieces."""
    age = (np.arange(len(values)) - cut) / len(values)
    bent = _explained(age**0, age, age**2, values)[-1]
    broken = _explained(age**0, age, age >= 0, np.maximum(age, 0), values)[-1]
    return bool(bent < broken)


def _break(values: Floats, cut: int) -> float:
    """A new level and slope, against a line with persistent noise, up to a random walk."""
    age = np.arange(1.0, len(values)) - cut
    slow = lfilter([0.25], [1, -0.75], values - values[0])
    plain = [np.ones(len(age)), age / len(age), values[:-1], slow[:-1]]
    explained = _explained(*plain, age >= 0, age == 0, np.maximum(age, 0) / len(age), values[1:])
    gain = explained[len(plain) : -1].sum() / (explained[-1] + 1e-12 * len(age))
    return float(max(len(age) - len(explained), 0) * np.log1p(gain))


def _turn(before: Floats, after: Floats) -> float:
    """The squared t statistic of a random walk's drift changing."""
    variance = (before.var() * len(before) + after.var() * len(after)) / (
        len(before) + len(after) - 2
    )
    spread = (variance + 1e-12) * (1 / len(before) + 1 / len(after))
    return float((after.mean() - before.mean()) ** 2 / spread)


def _move(changes: Floats, cut: int) -> float:
    """The squared size, for a random walk, of a move that takes a few steps around the cut."""
    ratios = [0.0]
    for width in MOVE_STEPS:
        if len(changes) > 4 * width:
            during = np.abs(np.arange(len(changes)) - cut + 1) <= width // 2
            rest = changes[~during]
            ratios.append(
                (changes[during] - rest.mean()).sum() ** 2 / during.sum() / (rest.var() + 1e-12)
            )
    return float(max(ratios))


def _roughness(before: Floats, after: Floats) -> float:
    """The pieces differing in how much they move from step to step."""
    counts = np.array([len(before), len(after)]) - 1
    sizes = np.array([np.abs(one - one.mean()).mean() for one in (before, after)]) + 1e-6
    return float(2 * counts @ np.log(counts @ sizes / counts.sum() / sizes))


def _describe(values: Floats, first: int, cut: int, stop: int) -> tuple[Shape, float]:
    """Whichever of a shift and a ramp fits better, with its size."""
    piece, line = values[first:stop], np.vander(np.linspace(-1, 1, stop - first), 2)
    fits = []
    for shape in (Shape("shift", cut), Shape("ramp", cut)):
        design = np.column_stack([shape.regressor(stop, first), line])
        weights = np.linalg.lstsq(design, piece)[0]
        fits.append((np.sum((piece - design @ weights) ** 2), shape, float(weights[0])))
    return min(fits, key=lambda fit: fit[0])[1:]
