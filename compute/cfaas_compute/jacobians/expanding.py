"""Precompute the series, with as few terms as a probe on some rows shows to be needed."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.jacobians.axis import Axis
from cfaas_compute.jacobians.series import Expansion, Pair, Single, trace_drivers
from cfaas_compute.model import Model
from cfaas_compute.rollout import Evaluator, Exact, Forced, Rollout, Rows, World
from cfaas_compute.spreading import Spread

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


def axis_for(model: Model, name: str) -> Axis:
    """The observed range and a margin, which takes in ordinary scalings and switching off."""
    values, domain = model.values[name], model.domains[name]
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
class Prober:
    """Exact shifts of one mechanism's score, with its other drivers held as recorded."""

    model: Model
    evaluator: Evaluator
    name: str
    drivers: list[str]

    def shift(self, rows: Rows, settings: dict[str, Floats]) -> Floats:
        held = {d: self.model.values[d][rows] for d in self.drivers if d in self.model.nodes}
        world = World({name: Forced(values) for name, values in (held | settings).items()})
        rollout = Rollout(self.model, rows, world, Exact(self.model, evaluator=self.evaluator))
        shift = rollout.shift(self.name)
        assert shift is not None
        return np.nan_to_num(shift[:, 0])

    def slopes(self, rows: Ints, axes: dict[str, Axis]) -> Floats:
        """The series [terms…, rows] of one driver, or of what two add to their own series."""
        shape = [axis.terms for axis in axes.values()]
        grids = np.meshgrid(*(axis.nodes for axis in axes.values()), indexing="ij")
        stacked = np.tile(rows, int(np.prod(shape)))
        settings, distance = {}, np.ones(len(stacked))
        for (name, axis), grid in zip(axes.items(), grids, strict=True):
            before, after = self.model.values[name][stacked], np.repeat(grid.ravel(), len(rows))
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

    def _alone(self, rows: Ints, name: str, values: Floats) -> Floats:
        return self.shift(np.tile(rows, len(values)), {name: values.ravel()}).reshape(values.shape)

    def everywhere(self, wanted: list[dict[str, Axis]], spread: Spread) -> list[Floats]:
        """Each of the `wanted` series, on every row."""
        rows = len(self.model.grid.step)
        shapes = ([axis.terms for axis in axes.values()] for axes in wanted)
        tables: list[Floats] = [np.empty((*shape, rows), np.float32) for shape in shapes]
        pieces = [slice(at, min(at + PIECE_ROWS, rows)) for at in range(0, rows, PIECE_ROWS)]
        for piece, parts in zip(pieces, spread(partial(self._piece, wanted), pieces), strict=True):
            for table, part in zip(tables, parts, strict=True):
                table[..., piece] = part
        return tables

    def _piece(self, wanted: list[dict[str, Axis]], piece: slice) -> list[Floats]:
        rows, parts = np.arange(piece.start, piece.stop), []
        for axes in wanted:
            size = BLOCK_ROWS // int(np.prod([axis.terms for axis in axes.values()])) + 1
            blocks = [self.slopes(rows[at : at + size], axes) for at in range(0, len(rows), size)]
            parts.append(np.concatenate(blocks, axis=-1, dtype=np.float32))
        return parts


def expand(
    model: Model,
    name: str,
    levers: set[str],
    conditions: set[str],
    evaluator: Evaluator,
    spread: Spread = map,
) -> Expansion:
    drivers, mediators = trace_drivers(model, name)
    prober, rows = Prober(model, evaluator, name, drivers), len(model.grid.step)
    probe = np.sort(np.random.default_rng(0).permutation(rows)[:PROBE_ROWS])
    moved = [driver for driver in drivers if not levers.isdisjoint(model.lags[driver])]
    rest = [d for d in drivers if d not in moved and not conditions.isdisjoint(model.lags[d])]
    alone: dict[str, Axis] = {}
    sizes: dict[str, float] = {}
    cells = 0

    def add_singles(names: list[str], limit: int) -> None:
        nonlocal cells
        for driver in names:
            if model.domains[driver].levels > MOST_LEVELS or cells + rows > limit:
                continue
            axis = axis_for(model, driver)
            terms = np.abs(prober.slopes(probe, {driver: axis})).mean(axis=1)
            axis = axis.with_terms(_needed(terms, TOLERANCE * terms.max()))
            if cells + axis.terms * rows <= limit:
                cells += axis.terms * rows
                alone[driver] = axis
                sizes[driver] = terms.max() * _usual_move(model, driver)

    add_singles(moved, MAX_CELLS)
    together = []
    for one, other in _interacting(prober, probe, sizes):
        axes = {driver: alone[driver].with_terms(MOST_PAIR_TERMS) for driver in (one, other)}
        terms = np.abs(prober.slopes(probe, axes)).mean(axis=2)
        terms *= _usual_move(model, one) * _usual_move(model, other)
        floor = TOLERANCE * (sizes[one] + sizes[other])
        for place, driver in enumerate(axes):
            axes[driver] = axes[driver].with_terms(_needed(terms.max(axis=1 - place), floor))
        if cells + (more := axes[one].terms * axes[other].terms * rows) <= MAX_CELLS:
            cells += more
            together.append(axes)
    add_singles(rest, CONDITION_CELLS)
    tables = iter(prober.everywhere([{d: axis} for d, axis in alone.items()] + together, spread))
    singles = {driver: Single(axis, next(tables)) for driver, axis in alone.items()}
    pairs = tuple(Pair(one, other, next(tables)) for one, other in map(list, together))
    return Expansion(singles, pairs, tuple(drivers), tuple(mediators))


def _needed(sizes: Floats, floor: float) -> int:
    return int(np.flatnonzero(sizes > floor).max(initial=0)) + 1


def _usual_move(model: Model, name: str) -> float:
    values = model.values[name][:: -(-len(model.grid.step) // 10_000)]
    return 1.0 if model.domains[name].levels else 2 * float(np.nanstd(values))


def _interacting(prober: Prober, rows: Ints, sizes: dict[str, float]) -> list[tuple[str, str]]:
    """Pairs whose joint shift is not the sum of their own, strongest first."""
    rng, model = np.random.default_rng(0), prober.model
    rows = rows[:: 1 + len(sizes) // 20]
    targets = {name: rng.choice(model.values[name], len(rows)) for name in sizes}
    alone = {name: prober.shift(rows, {name: target}) for name, target in targets.items()}
    strengths = {}
    for one, other in combinations(sizes, 2):
        both = prober.shift(rows, {one: targets[one], other: targets[other]})
        extra = np.abs(both - alone[one] - alone[other]).mean()
        if extra > TOLERANCE * (np.abs(alone[one]).mean() + np.abs(alone[other]).mean()) + 1e-12:
            strengths[one, other] = extra
    return sorted(strengths, key=lambda pair: -strengths[pair])[:MOST_PAIRS]
