"""Rows chosen by their recorded values. The host counts them, and the device masks them."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jax import Array
from numpy.typing import NDArray

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.device import EDGES, kernel, padded, rank
from cfaas_compute.scm.resident import STEP, Batch, Rows


def just_above(values: Any) -> Any:
    """The next float. It is never subnormal, for XLA takes those for 0."""
    return np.maximum(np.nextafter(values, np.inf), np.add(values, np.finfo(float).tiny))


@dataclass(frozen=True, eq=False)
class Filter:
    """A column's value lies in [edges[0], edges[1]), in [edges[2], edges[3]), or in a later one."""

    key: Hashable
    values: NDArray[Any]
    """The column, on the host."""
    edges: Floats

    @classmethod
    def among(cls, key: Hashable, values: NDArray[Any], listed: Floats) -> "Filter":
        listed = np.unique(listed)
        return cls(key, values, np.column_stack([listed, just_above(listed)]).ravel())

    @classmethod
    def of_flags(cls, key: Hashable, values: NDArray[Any], flags: Flags) -> "Filter":
        """For a column of whole numbers, each of which has a flag."""
        return cls(key, values, np.flatnonzero(np.diff(np.r_[0, flags, 0])).astype(float))

    def negated(self) -> "Filter":
        return Filter(self.key, self.values, np.r_[-np.inf, self.edges, np.inf])

    def passes(self, span: slice) -> Flags:
        values = self.values[span]
        if len(self.edges) == 2:
            return np.asarray((values >= self.edges[0]) & (values < self.edges[1]))
        return np.asarray(self.edges.searchsorted(values, "right") % 2 == 1)


@dataclass(frozen=True, eq=False)
class Selection:
    """The rows of `span` that pass every filter."""

    span: slice
    filters: tuple[Filter, ...] = ()

    @cached_property
    def mask(self) -> Flags | None:
        """Over the span. None where there is no filter."""
        passed = [one.passes(self.span) for one in self.filters]
        return np.logical_and.reduce(passed) if passed else None

    @cached_property
    def count(self) -> int:
        if self.mask is None:
            return int(max(self.span.stop - self.span.start, 0))
        return int(np.count_nonzero(self.mask))

    @cached_property
    def indices(self) -> Ints:
        if self.mask is None:
            return np.arange(self.span.start, self.span.stop)
        return np.asarray(self.span.start + np.flatnonzero(self.mask))

    @cached_property
    def ends(self) -> tuple[int, int]:
        """Its first and last row."""
        if self.mask is None:
            return self.span.start, self.span.stop - 1
        first, last = int(self.mask.argmax()), int(self.mask[::-1].argmax())
        return self.span.start + first, self.span.stop - 1 - last

    def covers(self, other: "Selection") -> bool:
        """Whether it plainly holds every row of the other."""
        inside = self.span.start <= other.span.start and other.span.stop <= self.span.stop
        return inside and set(self.filters) <= set(other.filters)

    def within(self, span: slice) -> "Selection":
        start, stop = max(span.start, self.span.start), min(span.stop, self.span.stop)
        return (
            self if slice(start, stop) == self.span else Selection(slice(start, stop), self.filters)
        )

    def on(self, batch: Batch) -> Array:
        """The mask [rows] on the device."""
        if self not in batch.masks:
            batch.masks[self] = self._on(batch)
        return batch.masks[self]

    def _on(self, batch: Batch) -> Array:
        columns, ends = batch.table.columns, [self.span.start, self.span.stop]
        ranges = [(one.key, one.edges) for one in self.filters if len(one.edges) == 2]
        masks = [
            _between(batch.rows, columns[key], np.array([*ends, *edges], float))
            for key, edges in ranges or [(STEP, np.array([-np.inf, np.inf]))]
        ]
        for one in (one for one in self.filters if len(one.edges) != 2):
            parts = np.array_split(one.edges.reshape(-1, 2), len(one.edges) // (EDGES - 2) + 1)
            lists = [(padded(part.ravel(), EDGES, np.nan), np.int32(part.size)) for part in parts]
            masks.append(any_of([_among(batch.rows, columns[one.key], *its) for its in lists]))
        return all_of(masks)


def all_of(masks: list[Array]) -> Array:
    return _joined(masks, both=True)


def any_of(masks: list[Array]) -> Array:
    return _joined(masks, both=False)


def _joined(masks: list[Array], both: bool) -> Array:
    found = masks[0]
    for mask in masks[1:]:
        found = _join(found, mask, np.bool_(both))
    return found


@kernel()
def _join(one: Array, other: Array, both: Array) -> Array:
    return (one & other) | (~both & (one | other))


@kernel()
def _between(rows: Rows, column: Array, ends: Array) -> Array:
    values, (start, stop) = rows.take(column), ends[:2].astype(np.int32)
    inside: Array = (rows.index >= start) & (rows.index < stop)
    return inside & (values >= ends[2]) & (values < ends[3])


@kernel()
def _among(rows: Rows, column: Array, edges: Array, count: Array) -> Array:
    return rank(edges, count, rows.take(column)) % 2 == 1


@kernel()
def but(mask: Array, unless: Array) -> Array:
    return mask & ~unless
