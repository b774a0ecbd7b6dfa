"""Precompute the series, with as few terms as a probe on some rows shows to be needed."""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.jacobians.chebyshev import Axis
from cfaas_compute.jacobians.row_series import Expansion, Pair, Single, trace_drivers
from cfaas_compute.parallel import ParallelMap
from cfaas_compute.scm.counterfactual import Evaluator, Exact, Forced, Rollout, Rows, World
from cfaas_compute.scm.factual import Factual

PROBE_ROWS = 128
MOST_TERMS = 20
MOST_PAIR_TERMS = 8
MOST_LEVELS = 32
MOST_PAIRS = 100
TOLERANCE = 5e-4
MARGIN = 0.35
MAX_CELLS = 150_000_000
"""Terms times rows that one mechanism may store, at four bytes each."""
CONDITION_CELLS = 3_000_000
"""Conditions get series only while the total is below this."""
BLOCK_ROWS = 32_768
PIECE_ROWS = 16_384


def axis_for(factual: Factual, name: str) -> Axis:
    """The observed range and a margin, which takes in ordinary scalings and switching off."""
    values, domain = factual.values[name], factual.model.domains[name]
    if domain.levels:
        return Axis.of_levels(domain.levels)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    width = high - low or abs(high) or 1.0
    ends = [low - MARGIN * width, high + MARGIN * width, *np.outer([low, high], [0.7, 1.3]).flat]
    first = max(min(ends), domain.low, 0.0 if low >= 0 else -np.inf)
    last = max(min(max(ends), domain.high), first + 1e-3 * width)
    quartiles = np.nanquantile(values[:: -(-len(values) // 10_000)], [0.25, 0.5, 0.75])
    knee = max(1.5 * (quartiles[2] - quartiles[0]), width / 30)
    return Axis(first, last, MOST_TERMS, float(quartiles[1]), float(knee))


@dataclass(frozen=True, eq=False)
class Probe:
    """How much each term [terms…] of a series adds on some rows, beside a usual shift's `size`."""

    axes: dict[str, Axis]
    terms: Floats
    size: float

    def trimmed(self, tolerance: float) -> dict[str, Axis]:
        return {
            driver: axis.with_terms(_needed(along.reshape(len(along), -1), tolerance * self.size))
            for place, (driver, axis) in enumerate(self.axes.items())
            for along in [np.moveaxis(self.terms, place, 0)]
        }


@dataclass(frozen=True, eq=False)
class Prober:
    """Exact shifts of one mechanism's score, with its other drivers held as recorded."""

    factual: Factual
    evaluator: Evaluator
    name: str
    drivers: list[str]

    def shift(self, rows: Rows, settings: dict[str, Floats]) -> Floats:
        held = {
            d: self.factual.values[d][rows] for d in self.drivers if d in self.factual.model.nodes
        }
        world = World({name: Forced(values) for name, values in (held | settings).items()})
        exact = Exact(self.factual, evaluator=self.evaluator, by_parts=True)
        shift = Rollout(self.factual, rows, world, exact).shift(self.name)
        assert shift is not None
        return np.nan_to_num(shift[:, 0])

    def slopes(self, rows: Ints, axes: dict[str, Axis]) -> Floats:
        """The series [terms…, rows] of one driver, or of what two add to their own series."""
        shape = [axis.terms for axis in axes.values()]
        grids = np.meshgrid(*(axis.nodes for axis in axes.values()), indexing="ij")
        stacked = np.tile(rows, int(np.prod(shape)))
        settings, distance = {}, np.ones(len(stacked))
        for (name, axis), grid in zip(axes.items(), grids, strict=True):
            before, after = self.factual.values[name][stacked], np.repeat(grid.ravel(), len(rows))
            if not axis.discrete:
                # A node that lies on a row's own value would give 0 / 0.
                hair = 1e-5 * (axis.high - axis.low)
                after = np.where(np.abs(after - before) < hair, before + hair, after)
            settings[name], distance = after, distance * axis.distance(after - before)
        shifts = self.shift(stacked, settings).reshape(*shape, len(rows))
        if len(axes) == 2:
            (one, first), (other, second) = (
                (n, s.reshape(shifts.shape)) for n, s in settings.items()
            )
            shifts -= self._alone(rows, one, first[:, 0])[:, None]
            shifts -= self._alone(rows, other, second[0])[None]
        slopes: Floats = shifts / np.where(distance == 0, np.inf, distance).reshape(shifts.shape)
        for place, axis in enumerate(axes.values()):
            slopes = axis.fit(slopes, place)
        return slopes

    def probe(
        self, rows: Ints, axes: dict[str, Axis], sizes: dict[str, float] | None = None
    ) -> Probe:
        """A pair is judged beside the `sizes` of its drivers' own series."""
        terms = np.abs(self.slopes(rows, axes)).mean(axis=-1)
        terms *= math.prod(_usual_move(self.factual, driver) for driver in axes)
        return Probe(axes, terms, sum(sizes[d] for d in axes) if sizes else float(terms.max()))

    def _alone(self, rows: Ints, name: str, values: Floats) -> Floats:
        return self.shift(np.tile(rows, len(values)), {name: values.ravel()}).reshape(values.shape)

    def tables(
        self, wanted: list[dict[str, Axis]], rows: Ints, spread: ParallelMap
    ) -> list[Floats]:
        """Each of the `wanted` series, with room for every row, and filled in on `rows`."""
        shapes = ([axis.terms for axis in axes.values()] for axes in wanted)
        every = len(self.factual.panel.step)
        tables: list[Floats] = [np.empty((*shape, every), np.float32) for shape in shapes]
        pieces = [rows[at : at + PIECE_ROWS] for at in range(0, len(rows), PIECE_ROWS)]
        for piece, parts in zip(pieces, spread(partial(self._piece, wanted), pieces), strict=True):
            for table, part in zip(tables, parts, strict=True):
                table[..., piece] = part
        return tables

    def _piece(self, wanted: list[dict[str, Axis]], rows: Ints) -> list[Floats]:
        parts = []
        for axes in wanted:
            size = BLOCK_ROWS // int(np.prod([axis.terms for axis in axes.values()])) + 1
            blocks = [self.slopes(rows[at : at + size], axes) for at in range(0, len(rows), size)]
            parts.append(np.concatenate(blocks, axis=-1, dtype=np.float32))
        return parts


def expand(
    factual: Factual,
    name: str,
    levers: set[str],
    conditions: set[str],
    evaluator: Evaluator,
    spread: ParallelMap = map,
) -> Expansion:
    drivers, mediators = trace_drivers(factual, name)
    prober, rows = Prober(factual, evaluator, name, drivers), len(factual.panel.step)
    probe = np.sort(np.random.default_rng(0).permutation(rows)[:PROBE_ROWS])
    moved = [driver for driver in drivers if not levers.isdisjoint(factual.model.lags[driver])]
    rest = [
        d for d in drivers if d not in moved and not conditions.isdisjoint(factual.model.lags[d])
    ]
    moved = [driver for driver in moved if factual.model.domains[driver].levels <= MOST_LEVELS]
    singles = [prober.probe(probe, {driver: axis_for(factual, driver)}) for driver in moved]
    axes = {driver: axis for one in singles for driver, axis in one.axes.items()}
    sizes = {driver: one.size for driver, one in zip(moved, singles, strict=True)}
    pairs = [
        prober.probe(probe, {d: axes[d].with_terms(MOST_PAIR_TERMS) for d in pair}, sizes)
        for pair in _interacting(prober, probe, sizes)
    ]
    # On a table too large for every term, all series get rougher before any is left out.
    for tolerance in TOLERANCE * np.array([1, 2, 4, 8]):
        wanted = [one.trimmed(tolerance) for one in singles + pairs]
        if sum(map(_terms, wanted)) * rows <= MAX_CELLS:
            break
    kept = _within([], wanted, MAX_CELLS // rows)
    if sum(map(_terms, kept)) * rows < CONDITION_CELLS:
        rest = [driver for driver in rest if factual.model.domains[driver].levels <= MOST_LEVELS]
        wanted = [prober.probe(probe, {d: axis_for(factual, d)}).trimmed(TOLERANCE) for d in rest]
        kept = _within(kept, wanted, CONDITION_CELLS // rows)
    tables = list(zip(kept, prober.tables(kept, np.arange(rows), spread), strict=True))
    return Expansion(*_series(tables), tuple(drivers), tuple(mediators))


def extend_expansion(
    factual: Factual,
    name: str,
    earlier: Expansion,
    places: Ints,
    evaluator: Evaluator,
    spread: ParallelMap,
) -> Expansion:
    """The same series on more rows. The `earlier` rows of history are now at `places`."""
    axes = {driver: single.axis for driver, single in earlier.singles.items()}
    wanted = [{driver: axis} for driver, axis in axes.items()]
    for pair in earlier.pairs:
        terms = zip((pair.one, pair.other), pair.slopes.shape, strict=False)
        wanted.append({driver: axes[driver].with_terms(count) for driver, count in terms})
    new = np.setdiff1d(np.arange(len(factual.panel.step)), places, assume_unique=True)
    tables = Prober(factual, evaluator, name, list(earlier.drivers)).tables(wanted, new, spread)
    known = [one.slopes for one in earlier.singles.values()] + [one.slopes for one in earlier.pairs]
    for table, slopes in zip(tables, known, strict=True):
        table[..., places] = slopes[..., : len(places)]
    singles, pairs = _series(list(zip(wanted, tables, strict=True)))
    return replace(earlier, singles=singles, pairs=pairs)


def _series(
    tables: list[tuple[dict[str, Axis], Floats]],
) -> tuple[dict[str, Single], tuple[Pair, ...]]:
    singles, pairs = {}, []
    for axes, slopes in tables:
        match list(axes):
            case [driver]:
                singles[driver] = Single(axes[driver], slopes)
            case [one, other]:
                pairs.append(Pair(one, other, slopes))
    return singles, tuple(pairs)


def _terms(axes: dict[str, Axis]) -> int:
    return math.prod(axis.terms for axis in axes.values())


def _within(
    kept: list[dict[str, Axis]], wanted: list[dict[str, Axis]], limit: int
) -> list[dict[str, Axis]]:
    """`kept`, and those of `wanted` that fit in `limit` terms. A pair needs both its singles."""
    kept, room = list(kept), limit - sum(map(_terms, kept))
    for axes in wanted:
        alone = {driver for its in kept for driver in its}
        if _terms(axes) <= room and (len(axes) == 1 or alone.issuperset(axes)):
            kept.append(axes)
            room -= _terms(axes)
    return kept


def _needed(sizes: Floats, floor: float) -> int:
    return int(np.flatnonzero((sizes > floor).any(axis=1)).max(initial=0)) + 1


def _usual_move(factual: Factual, name: str) -> float:
    values = factual.values[name][:: -(-len(factual.panel.step) // 10_000)]
    return 1.0 if factual.model.domains[name].levels else 2 * float(np.nanstd(values))


def _interacting(prober: Prober, rows: Ints, sizes: dict[str, float]) -> list[tuple[str, str]]:
    """Pairs whose joint shift is not the sum of their own, strongest first."""
    rng, factual = np.random.default_rng(0), prober.factual
    rows = rows[:: 1 + len(sizes) // 20]
    targets = {name: rng.choice(factual.values[name], len(rows)) for name in sizes}
    alone = {name: prober.shift(rows, {name: target}) for name, target in targets.items()}
    strengths = {}
    for one, other in combinations(sorted(sizes), 2):
        both = prober.shift(rows, {one: targets[one], other: targets[other]})
        extra = np.abs(both - alone[one] - alone[other]).mean()
        if extra > TOLERANCE * (np.abs(alone[one]).mean() + np.abs(alone[other]).mean()) + 1e-12:
            strengths[one, other] = extra
    return sorted(strengths, key=lambda pair: -strengths[pair])[:MOST_PAIRS]
