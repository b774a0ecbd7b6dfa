"""The rows that are rolled out exactly and in every draw, when that is too costly for all.

It is priority sampling (Duffield, Lund and Thorup, 2007). Each row has a fixed priority w/u, with
w its importance and u uniform. The sample is the eligible rows whose priority passes a threshold
τ, and each stands for max(1, τ/w) rows. It therefore depends on a question's rows and changes
alone, and never on how the answer is worked out or shown.

Where lags act, the unit is a block of one entity's steps, taken with the block before it.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cfaas_compute.arrays import DRAWS, GOLDEN, Floats, Ints
from cfaas_compute.device import (
    Dual,
    capacity_for,
    fetch,
    kernel,
    padded,
    put,
    running_count,
    zeros,
)
from cfaas_compute.effects.grouping import Grouping, sum_rows
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.resident import FEW_ROWS, Batch, DeviceTable, Picks, Rows, TimeLayout
from cfaas_compute.scm.selection import Selection

IMPORTANCE = ("importance",)
"""The key of its column."""
PATCH_ROWS = 4096
"""With lags: the rows in one batch of blocks, and the size of table that is taken whole."""
FEWEST_BLOCKS = 32
"""Rows of one block are alike, so a few long blocks would be a poor sample."""
CENSUS_ROWS = 16_384
"""Up to this many rows, the groups of a breakdown take their intervals from every row."""
GROUPED_ROWS = 3072
"""Beyond that the groups share this many, which takes about as long as their sums do."""
FEWEST_IN_A_GROUP = 16
"""The chance that a group gets no row at all is then exp(-16)."""


def row_importance(factual: Factual, levers: Collection[str]) -> Floats:
    """[rows], in thirds: alike for all, large where an outcome is, and large where a lever is.

    A lever's level is large where it is rare, for a change may move those rows alone.
    """

    def largest(names: Collection[str]) -> Floats:
        found = np.zeros(factual.rows)
        for name in names:
            size = np.abs(np.nan_to_num(factual.values[name]))
            if name in levers and factual.model.domains[name].levels:
                size = 1 / np.bincount(size.astype(int))[size.astype(int)]
            found = np.maximum(found, size / (size.mean() or 1.0))
        return found / (found.mean() or 1.0)

    return (1 + largest(factual.model.nodes) + largest(levers)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class SampledBatch:
    batch: Batch
    weights: Array
    """[rows]: how many measured rows each stands for. 0 for one that is there only as history."""
    presence: Array
    """[rows]: the same, for history too."""


@dataclass(frozen=True, eq=False)
class Sample:
    batches: list[SampledBatch]
    importance: Floats | None
    """[group]: that of all the eligible rows. None where the sample is every one of them."""

    @cached_property
    def rows(self) -> Ints:
        return np.concatenate([one.batch.indices for one in self.batches])

    @cached_property
    def weights(self) -> Floats:
        return np.concatenate([fetch(one.weights) for one in self.batches])

    @cached_property
    def presence(self) -> Floats:
        return np.concatenate([fetch(one.presence) for one in self.batches])

    def total(self, values: Floats) -> tuple[Floats, Floats]:
        """The Horvitz-Thompson sum of `values` [..., rows], and two standard errors of it."""
        weights = self.weights
        values = np.where(weights > 0, values, 0)
        return values @ weights, 2 * np.sqrt(values**2 @ (weights * np.maximum(weights - 1, 0)))


class _Queue(NamedTuple):
    """Units by falling priority."""

    units: Any
    priorities: Any
    importance: Any

    @classmethod
    def of(cls, importance: Floats) -> "_Queue":
        # A low-discrepancy u along the order of importance stratifies by it, and then by time.
        uniform = np.empty(len(importance))
        uniform[np.argsort(importance, kind="stable")] = (1 + np.arange(len(uniform))) * GOLDEN % 1
        priorities, size = importance / uniform, capacity_for(len(uniform))
        units = np.argsort(-priorities, kind="stable").astype(np.int32)
        parts = (units, priorities[units], importance[units])
        return cls(*(put(padded(part, size, -1)) for part in parts))


class Sampler:
    def __init__(self, table: DeviceTable, importance: Floats) -> None:
        self._table, importance = table, importance.astype(float)
        self.importance, self._running = importance, np.r_[0, importance.cumsum()]
        self._rows = _Queue.of(importance)
        if table.max_lag and table.capacity > PATCH_ROWS:
            (steps, tracks), cells = table.tracks[0].shape, table.tracks[1]
            self._length = min(table.max_lag, steps)
            block = (cells // tracks // self._length * tracks + cells % tracks).astype(np.int32)
            self._blocks = _Queue.of(np.bincount(block, importance).astype(float))
            self._block_of = put(padded(block, table.capacity))

    def importance_of(self, span: slice) -> float:
        return float(self._running[span.stop] - self._running[span.start])

    def first_rows(self, stop: int, count: int) -> tuple[Ints, Floats]:
        """A sample of `count` of the rows before `stop`, with its weights, for a fit."""
        units, priorities, importance = map(fetch, self._rows)
        *taken, following = np.flatnonzero((units >= 0) & (units < stop))[: count + 1]
        return units[taken], np.maximum(1, priorities[following] / importance[taken])

    def is_census(self, measured: Selection, lagged: bool) -> bool:
        """Whether one batch holds all the rows, whichever are eligible."""
        if lagged:
            return self._table.capacity <= PATCH_ROWS
        return bool(measured.span.stop - measured.span.start <= FEW_ROWS)

    def census(self, measured: Selection, scenarios: int, lagged: bool) -> Sample:
        table = self._table
        batch = table.batch(measured.span, scenarios, lagged=True) if lagged else None
        batch = batch or table.picked(np.arange(measured.span.start, measured.span.stop), scenarios)
        everything = Selection(slice(0, measured.span.stop)) if lagged else measured
        weights, presence = (_as_weights(rows.on(batch)) for rows in (measured, everything))
        return Sample([SampledBatch(batch, weights, presence)], None)

    def of_span(self, span: slice, scenarios: int) -> Sample:
        """With every row eligible and no lags, at a cost that does not grow with the table."""
        limits = np.array([span.start, span.stop, FEW_ROWS, 0], np.int32)
        found = _walk(self._rows, limits, None, np.float64(0), size=FEW_ROWS)
        index, weights = _draw(self._rows, *found, limits, None, np.int32(0), size=FEW_ROWS)
        batch = Batch(self._table, Picks(index), FEW_ROWS, scenarios)
        return Sample([SampledBatch(batch, weights, weights)], np.array([self.importance_of(span)]))

    def reached(self, batch: Batch, touched: Array) -> Array:
        """The rows whose sampled history holds one that is `touched`."""
        if batch.layout is None:
            return touched
        tracks = np.int32(batch.layout.rows.shape[1])
        found: Array = _reached(touched, self._block_of, tracks, self._blocks.units)
        return found

    def of_rows(self, batch: Batch, eligible: Array, by: Grouping | None = None) -> Sample:
        sums = sum_rows(batch, IMPORTANCE, None, eligible, by)
        importance, codes, thresholds, floor = sums[:, 0], None, np.zeros(1), 0.0
        limit = FEW_ROWS if batch.layout is None else max(self._blocks_at_once, FEWEST_BLOCKS)
        if by is not None:
            each = np.clip(
                GROUPED_ROWS // (int(np.count_nonzero(importance)) or 1),
                FEWEST_IN_A_GROUP,
                FEW_ROWS,
            )
            thresholds = importance / each * (sums[:, -1].sum() > CENSUS_ROWS)
            floor = float(thresholds[importance > 0].min(initial=np.inf))
            codes, thresholds, limit = by.on(batch), padded(thresholds, by.capacity), 2**31 - 1
        bars = _thresholds(eligible, codes, thresholds)
        return Sample(list(self._batches(batch, eligible, bars, limit, floor)), importance)

    @property
    def _blocks_at_once(self) -> int:
        return max(PATCH_ROWS // (2 * self._length), 1)

    def _batches(
        self, batch: Batch, eligible: Array, bars: Array, limit: int, floor: float
    ) -> Iterator[SampledBatch]:
        queue, size = self._rows, FEW_ROWS
        limits = np.array([batch.start, batch.start + batch.size, limit, batch.start], np.int32)
        if batch.layout is not None:
            queue, size = self._blocks, self._blocks_at_once
            bars = _least_by_block(bars, self._block_of, queue.units)
            limits = np.array([0, len(bars), limit, 0], np.int32)
        found = _walk(queue, limits, bars, np.float64(floor), size=len(bars))
        for first in range(0, max(int(fetch(found[1])), 1), size):
            units, weights = _draw(queue, *found, limits, bars, np.int32(first), size=size)
            presence, layout = weights, None
            if batch.layout is not None:
                parts = batch.layout.rows, units, weights, eligible
                units, weights, presence, layout = _patches(*parts, length=self._length)
            rows = Batch(self._table, Picks(units), len(units), batch.scenarios, layout)
            yield SampledBatch(rows, weights, presence)


def add_draws(
    total: Array | None, sampled: SampledBatch, values: Dual, by: Grouping | None
) -> Array:
    """Adds to [group, 1 + scenario · draw] the weighted sums of importance and of the tangent."""
    batch = sampled.batch
    if total is None:
        total = zeros((by.capacity if by else 1, 1 + batch.scenarios * DRAWS))
    importance, codes = batch.table.columns[IMPORTANCE], by.on(batch) if by else None
    found: Array = _add_draws(total, batch.rows, values.tangent, importance, sampled.weights, codes)
    return found


@kernel()
def _add_draws(
    total: Array, rows: Rows, tangent: Array, importance: Array, weights: Array, codes: Array | None
) -> Array:
    parts = jnp.vstack([rows.take(importance), tangent.swapaxes(0, 1).reshape(-1, len(weights))])
    parts = jnp.where(weights > 0, parts, 0)
    if codes is None:
        return total + parts @ weights
    return total + jax.ops.segment_sum((parts * weights).T, codes, len(total))


@kernel()
def _as_weights(mask: Array) -> Array:
    return mask.astype(float)


@kernel()
def _thresholds(eligible: Array, codes: Array | None, by_group: Array) -> Array:
    return jnp.where(eligible, 0.0 if codes is None else by_group[codes], jnp.inf)


@kernel()
def _least_by_block(bars: Array, block: Array, blocks: Array) -> Array:
    return jax.ops.segment_min(bars, block, len(blocks))


@kernel()
def _reached(touched: Array, block: Array, tracks: Array, blocks: Array) -> Array:
    hit = jnp.zeros(len(blocks), jnp.int32).at[block].add(touched.astype(jnp.int32)) > 0
    return hit[block] | ((block >= tracks) & hit[block - tracks])


@kernel("size")
def _walk(queue: _Queue, limits: Array, bars: Array | None, floor: Array, *, size: int) -> Any:
    """The places in the queue of its first units that pass their bars, their count, and τ.

    `limits` are the first unit, the end, the most to take, and the unit at which `bars` starts.
    Where the most is reached, the last unit is left out, and its priority is τ.
    """
    first, stop, most, offset = limits

    def goes_on(state: tuple[Array, Array, Array]) -> Array:
        at, count, _ = state
        return jnp.asarray(
            (at < len(queue.units)) & (count < most) & (queue.priorities[at] >= floor)
        )

    def step(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        at, count, taken = state
        units, priorities = (lax.dynamic_slice_in_dim(part, at, FEW_ROWS) for part in queue[:2])
        passes = (units >= first) & (units < stop)
        passes &= True if bars is None else priorities >= bars[units - offset]
        counts = count + running_count(passes)
        places = at + jnp.arange(FEW_ROWS, dtype=jnp.int32)
        taken = taken.at[jnp.where(passes, counts - 1, size)].set(places, mode="drop")
        return at + FEW_ROWS, counts[-1], taken

    start = jnp.int32(0), jnp.int32(0), jnp.zeros(size, jnp.int32)
    _, count, taken = lax.while_loop(goes_on, step, start)
    threshold = jnp.where(count >= most, queue.priorities[taken[most - 1]], 0)
    return taken, jnp.minimum(count, most - 1), threshold


@kernel("size")
def _draw(
    queue: _Queue,
    taken: Array,
    count: Array,
    threshold: Array,
    limits: Array,
    bars: Array | None,
    first: Array,
    *,
    size: int,
) -> tuple[Array, Array]:
    """`size` of the units that were taken, from the `first`, and their weights."""
    at = first + jnp.arange(size, dtype=jnp.int32)
    units, importance = queue.units[taken[at]], queue.importance[taken[at]]
    threshold = threshold if bars is None else jnp.maximum(threshold, bars[units - limits[3]])
    weights = jnp.maximum(1, threshold / importance)
    return jnp.where(at < count, units, -1), jnp.where(at < count, weights, 0)


@kernel("length")
def _patches(rows: Array, blocks: Array, weights: Array, eligible: Array, *, length: int) -> Any:
    """The rows of each block and of the one before it, with their weights and layout."""
    steps, tracks = rows.shape
    ahead = jnp.arange(-length, length, dtype=jnp.int32)[:, None]
    step = blocks // tracks * length + ahead
    index = jnp.where((blocks >= 0) & (step >= 0) & (step < steps), rows[step, blocks % tracks], -1)
    presence, cells = weights * (index >= 0), jnp.arange(index.size, dtype=jnp.int32)
    layout = TimeLayout(jnp.where(index >= 0, cells.reshape(index.shape), -1), cells)
    counted = presence * ((ahead >= 0) & eligible[index])
    return index.ravel(), counted.ravel(), presence.ravel(), layout
