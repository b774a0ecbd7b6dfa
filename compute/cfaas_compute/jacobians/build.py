"""Precompute the series, with as few terms as a probe on some rows shows to be needed."""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.device import (
    CAPACITIES,
    Dual,
    capacity_for,
    fetch,
    is_cpu,
    padded,
    put,
)
from cfaas_compute.jacobians.chebyshev import Axis
from cfaas_compute.jacobians.interpolating import Interpolator
from cfaas_compute.jacobians.pruning import Pruned
from cfaas_compute.jacobians.row_series import Expansion, SeriesTerm, trace_drivers
from cfaas_compute.parallel import ParallelMap
from cfaas_compute.scm.counterfactual import Shifter
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.resident import FEW_ROWS, DeviceTable

Axes = dict[str, Axis]

MOST_TERMS = 20
"""Enough to follow nine splines to the tolerance. A rougher mechanism is answered exactly."""
MOST_PAIR_TERMS = 8
"""For each driver. Interactions are fitted with three splines each, so they are smoother."""
MOST_LEVELS = 32
MOST_PAIRS = 100
"""Each level, and each pair, is stored for every row. The rest is answered exactly."""
TOLERANCE = 5e-4
"""The share of a usual shift that a term must add: a twentieth of what an answer may miss."""
MARGIN = 0.35
"""How far past its observed range a driver has a series, as a share of that range."""
MAX_CELLS = 150_000_000
"""Terms times rows that one mechanism may store, at four bytes each."""
CONDITION_CELLS = 3_000_000
"""Conditions are seldom changed, so they get series only while the total is below this."""
MOST_CONDITIONS = 16
"""With more, their series would take most of a fit. A change to one is then rolled out exactly."""
PRUNED_CELLS = 4_000_000
"""From this many rows times inputs squared, pruning saves more time than it takes to compile."""
PROBE_ROWS = CAPACITIES[0]
PAIRED_ROWS = 32
"""Rows on which each pair is tested for an interaction, since there may be thousands of pairs."""


def piece_rows() -> int:
    """A CPU shares pieces out among tasks. A GPU takes a large table in one."""
    return CAPACITIES[1] if is_cpu() else 2**20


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
    return Axis(float(first), float(last), MOST_TERMS, float(quartiles[1]), float(knee))


def expand(
    factual: Factual, name: str, levers: set[str], conditions: set[str], parallel: ParallelMap = map
) -> Expansion:
    model, rows = factual.model, factual.rows
    drivers, mediators = trace_drivers(model, name)
    usable = [driver for driver in drivers if model.domains[driver].levels <= MOST_LEVELS]
    moved = [driver for driver in usable if not levers.isdisjoint(model.lags[driver])]
    rest = [d for d in usable if d not in moved and not conditions.isdisjoint(model.lags[d])]

    probe = _Probe(factual, name)
    singles = {driver: probe.sizes({driver: axis_for(factual, driver)}) for driver in moved}
    pairs = [
        replace(
            probe.sizes({d: singles[d].axes[d].with_terms(MOST_PAIR_TERMS) for d in pair}),
            usual=sum(singles[driver].usual for driver in pair),
        )
        for pair in probe.interacting(moved)
    ]
    # On a table too large for every term, all series get rougher before any is left out.
    for tolerance in TOLERANCE * np.array([1, 2, 4, 8]):
        wanted = [one.trimmed(tolerance, rows) for one in [*singles.values(), *pairs]]
        if sum(map(_terms, wanted)) * rows <= MAX_CELLS:
            break
    kept = _within([], wanted, MAX_CELLS // rows)
    if len(rest) <= MOST_CONDITIONS and sum(map(_terms, kept)) * rows < CONDITION_CELLS:
        wanted = [probe.sizes({d: axis_for(factual, d)}).trimmed(TOLERANCE, rows) for d in rest]
        kept = _within(kept, wanted, CONDITION_CELLS // rows)
    terms = _fill(factual, name, kept, np.arange(rows), parallel)
    return Expansion(terms, tuple(drivers), tuple(mediators))


def extend_expansion(
    factual: Factual,
    name: str,
    earlier: Expansion,
    places: Ints,
    parallel: ParallelMap = map,
    stop: int | None = None,
) -> Expansion:
    """The same series on more rows, up to `stop`. The `earlier` rows are now at `places`, or -1."""
    kept = np.flatnonzero(places >= 0)
    new = np.setdiff1d(np.arange(stop or factual.rows), places[kept], assume_unique=True)
    terms = _fill(factual, name, [term.axes for term in earlier.terms], new, parallel)
    for term, known in zip(terms, earlier.terms, strict=True):
        term.coefficients[:, places[kept]] = known.coefficients[:, kept]
    return replace(earlier, terms=terms)


def _fill(
    factual: Factual, name: str, wanted: list[Axes], rows: Ints, parallel: ParallelMap
) -> tuple[SeriesTerm, ...]:
    """Each of the `wanted` series, with room for every row, and filled in on `rows`."""
    capacity = capacity_for(factual.rows)
    tables = [padded(np.zeros((_terms(axes), 0), np.float32), capacity) for axes in wanted]
    is_few = len(rows) <= FEW_ROWS and capacity > PROBE_ROWS
    size = FEW_ROWS if is_few else min(capacity, piece_rows())
    pieces = [rows[at : at + size] for at in range(0, len(rows), size) if wanted]
    work = partial(_piece, factual, name, wanted, size)
    for piece, parts in zip(pieces, parallel(work, pieces), strict=True):
        for table, part in zip(tables, parts, strict=True):
            table[:, piece] = part
    return tuple(map(SeriesTerm, wanted, tables))


def _piece(factual: Factual, name: str, wanted: list[Axes], size: int, rows: Ints) -> list[Floats]:
    # Every piece has the same size, and so the same kernels.
    table = DeviceTable(factual.take(np.resize(rows, size)))
    batch = table.picked(np.arange(size)) if size == FEW_ROWS else table.batch(slice(0, size))
    interpolator = Interpolator(batch, name, _shifter(factual, name))
    return [fetch(interpolator.coefficients(axes))[: _terms(axes), : len(rows)] for axes in wanted]


def _shifter(factual: Factual, name: str) -> Shifter:
    cells = max(factual.rows, PROBE_ROWS) * len(factual.model.nodes[name].inputs) ** 2
    return Pruned(factual.model) if cells >= PRUNED_CELLS else Exact(factual.model)


@dataclass(frozen=True, eq=False)
class _Sizes:
    """What each term [terms…] of a series adds to a usual move, beside a `usual` shift."""

    axes: Axes
    terms: Floats
    usual: float

    def trimmed(self, tolerance: float, rows: int) -> Axes:
        """Without the last terms that add less than this share."""
        matter = np.argwhere(self.terms > tolerance * self.usual)
        counts = matter.max(axis=0, initial=len(self.axes) - 2) + 1
        if rows <= CAPACITIES[1]:
            # On a small table a term costs less than a kernel, so all series take one of two forms.
            most = MOST_TERMS if len(self.axes) == 1 else MOST_PAIR_TERMS
            counts[:] = most // 2 if counts.max() <= most // 2 else most
        pairs = zip(self.axes.items(), counts.tolist(), strict=True)
        return {driver: axis.with_terms(count) for (driver, axis), count in pairs}


class _Probe:
    """One mechanism on a random batch of rows."""

    def __init__(self, factual: Factual, name: str) -> None:
        self._factual, self._name, self._shifter = factual, name, _shifter(factual, name)
        rows = np.resize(np.random.default_rng(0).permutation(factual.rows), PROBE_ROWS)
        self._batch = DeviceTable(factual.take(rows)).batch(slice(0, PROBE_ROWS))

    def sizes(self, axes: Axes) -> _Sizes:
        interpolator = Interpolator(self._batch, self._name, self._shifter)
        moves = [self._usual_move(driver) for driver in axes]
        sizes = np.abs(fetch(interpolator.coefficients(axes))[: _terms(axes)]).mean(axis=1)
        sizes = sizes.astype(float) * math.prod(moves)
        shape = [axis.terms for axis in axes.values()]
        if len(sizes) > math.prod(shape):
            sizes[1:] *= moves[0]
        return _Sizes(axes, sizes[-math.prod(shape) :].reshape(shape), float(sizes.max()))

    def interacting(self, drivers: list[str]) -> list[tuple[str, str]]:
        """Pairs whose joint shift is not the sum of their own, strongest first."""
        rows = max(PROBE_ROWS >> max(len(drivers) - 2, 0), PAIRED_ROWS)
        rng, copies = np.random.default_rng(0), PROBE_ROWS // rows
        batch = DeviceTable(self._batch.table.factual.take(np.tile(np.arange(rows), copies))).batch(
            slice(0, PROBE_ROWS)
        )
        interpolator = Interpolator(batch, self._name, Exact(self._factual.model))
        before = {d: self._batch.table.factual.values[d][:rows] for d in drivers}
        after = {d: rng.choice(self._factual.values[d], rows) for d in drivers}

        # Each copy of the rows moves its own drivers.
        groups: list[tuple[str, ...]] = [*combinations(drivers, 1), *combinations(drivers, 2)]
        shifts: dict[tuple[str, ...], Floats] = {}
        for start in range(0, len(groups) if len(drivers) > 1 else 0, copies):
            some = groups[start : start + copies]
            spare = [()] * (copies - len(some))
            settings = {
                d: Dual(
                    put(
                        np.hstack([(after if d in its else before)[d] for its in some + spare])[
                            None
                        ]
                    )
                )
                for d in set().union(*some)
            }
            found = np.nan_to_num(fetch(interpolator.shift(settings).value)).reshape(copies, rows)
            shifts.update(zip(some, found, strict=False))
        strengths = {}
        for one, other in combinations(drivers, 2):
            alone = shifts[(one,)], shifts[(other,)]
            extra = np.abs(shifts[one, other] - sum(alone)).mean()
            if extra > TOLERANCE * np.abs(alone).mean(axis=1).sum() + 1e-12:
                strengths[one, other] = extra
        return sorted(strengths, key=lambda pair: -strengths[pair])[:MOST_PAIRS]

    def _usual_move(self, name: str) -> float:
        if self._factual.model.domains[name].levels:
            return 1.0
        return 2 * float(np.nanstd(self._factual.values[name][:: -(-self._factual.rows // 10_000)]))


def _terms(axes: Axes) -> int:
    """Stored for each row. A lone number has its Jacobian too."""
    has_jacobian = len(axes) == 1 and not any(axis.discrete for axis in axes.values())
    return math.prod(axis.terms for axis in axes.values()) + has_jacobian


def _within(kept: list[Axes], wanted: list[Axes], limit: int) -> list[Axes]:
    """`kept`, and those of `wanted` that fit in `limit` terms. A pair needs both its singles."""
    kept, room = list(kept), limit - sum(map(_terms, kept))
    for axes in wanted:
        alone = {driver for its in kept for driver in its}
        if _terms(axes) <= room and (len(axes) == 1 or alone.issuperset(axes)):
            kept.append(axes)
            room -= _terms(axes)
    return kept
