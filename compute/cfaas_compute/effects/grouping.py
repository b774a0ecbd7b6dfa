"""Rows in groups, and sums over them. The host names the groups, and the device fills them."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.device import EDGES, Dual, fetch, kernel, padded, rank
from cfaas_compute.scm.resident import STEP, Batch, Inputs, Rows
from cfaas_compute.scm.selection import Filter, Selection

FEW_GROUPS = 512
"""Most breakdowns have no more, and get a kernel whose result is small."""
MOST_GROUPS = 10_000
"""An answer with more could not be read, nor written within its deadline."""


class TooManyGroups(ValueError):
    """The rows fall in more than MOST_GROUPS groups."""


@dataclass(frozen=True, eq=False)
class GroupKey:
    """One column's bins: its `levels`, or from each of `edges` to the next, or each value."""

    key: Hashable
    values: NDArray[Any]
    levels: int = 0
    edges: Floats | None = None
    missing: Filter | None = None
    """Rows that pass it have a last bin of their own."""
    kept: Ints | None = None
    """The combinations with the keys before it that occur, where there could be too many."""

    @property
    def size(self) -> int:
        return (self.levels if self.edges is None else len(self.edges)) + bool(self.missing)

    def bins(self, rows: Ints) -> Ints:
        values = self.values[rows]
        found = values if self.edges is None else self.edges.searchsorted(values, "right") - 1
        if self.missing:
            found = np.where(self.missing.values[rows], self.size - 1, found)
        return np.asarray(found, np.int64)

    def label(self, place: int) -> float | None:
        """A bin's level or first value."""
        if self.missing and place == self.size - 1:
            return None
        return float(place if self.edges is None else self.edges[place])


@dataclass(frozen=True, eq=False)
class Grouping:
    """A group's code counts through the keys' bins, in order. Some codes may have no rows."""

    keys: tuple[GroupKey, ...]
    size: int

    @classmethod
    def of(cls, keys: list[GroupKey], rows: Selection) -> "Grouping":
        """It reads the rows only for a key that is a number, or if there could be too many."""
        grouping = cls((), 1)
        for key in keys:
            if (key.edges is None and not key.levels) or key.size > MOST_GROUPS:
                key = _occurring(key, rows.indices)
            grouping = cls((*grouping.keys, key), grouping.size * key.size)
            if grouping.size > MOST_GROUPS:
                kept = np.unique(grouping.codes(rows.indices))
                grouping = cls((*grouping.keys[:-1], replace(key, kept=kept)), len(kept))
            if grouping.size > MOST_GROUPS:
                raise TooManyGroups
        return grouping

    @property
    def capacity(self) -> int:
        return FEW_GROUPS if self.size <= FEW_GROUPS else EDGES

    def codes(self, rows: Ints) -> Ints:
        codes: Ints = np.zeros(len(rows), np.int64)
        for key in self.keys:
            codes = codes * key.size + key.bins(rows)
            codes = codes if key.kept is None else key.kept.searchsorted(codes)
        return codes

    def labels(self, code: int) -> list[float | None]:
        found = []
        for key in reversed(self.keys):
            code, place = divmod(code if key.kept is None else int(key.kept[code]), key.size)
            found.append(key.label(place))
        return found[::-1]

    def on(self, batch: Batch) -> Array:
        """The codes [rows] on the device. They mean nothing on rows that it was not made for."""
        if self not in batch.masks:
            columns, codes = batch.table.columns, _no_codes(batch.zero.value)
            for key in self.keys:
                missing = columns[key.missing.key if key.missing else STEP]
                sizes = np.array([key.size, bool(key.missing)], np.int32)
                edges = None if key.edges is None else _listed(key.edges)
                codes = _refine(batch.rows, codes, columns[key.key], missing, sizes, edges)
                codes = codes if key.kept is None else _renumber(codes, _listed(key.kept))
            batch.masks[self] = codes
        return batch.masks[self]


def _occurring(key: GroupKey, rows: Ints) -> GroupKey:
    rows = rows[key.missing.values[rows] == 0] if key.missing else rows
    if key.edges is None:
        return replace(key, edges=np.unique(key.values[rows]).astype(float))
    return replace(key, edges=key.edges[np.unique(key.bins(rows))])


def _listed(edges: NDArray[Any]) -> tuple[Floats, np.int32]:
    return padded(edges.astype(float), EDGES, np.nan), np.int32(len(edges))


@kernel()
def _no_codes(like: Array) -> Array:
    return jnp.zeros(like.shape[-1], jnp.int32)


@kernel()
def _refine(
    rows: Rows, codes: Array, column: Array, missing: Array, sizes: Array, edges: Any
) -> Array:
    values, (size, has_missing) = rows.take(column), sizes
    bins = values.astype(jnp.int32) if edges is None else rank(edges[0], edges[1], values) - 1
    bins = jnp.where((has_missing > 0) & (rows.take(missing) > 0), size - 1, bins)
    return jnp.asarray(codes * size + jnp.clip(bins, 0, size - 1))


@kernel()
def _renumber(codes: Array, kept: tuple[Array, Array]) -> Array:
    return jnp.maximum(rank(*kept, codes) - 1, 0)


def sum_rows(
    batch: Batch, key: Any, values: Dual | None, mask: Array, by: Grouping | None = None
) -> Floats:
    """[group, 1 + scenario]: a column's recorded sum, and how far `values` move it.

    With groups, a last column counts their rows.
    """
    inputs, (after,) = batch.inputs((key,), {key: values} if values else {})
    if by is None:
        return fetch(_sums(inputs, after.value, mask, None, groups=1))
    return fetch(_sums(inputs, after.value, mask, by.on(batch), groups=by.capacity))[: by.size]


@kernel("groups")
def _sums(inputs: Inputs, values: Array, mask: Array, codes: Array | None, *, groups: int) -> Array:
    (before,), (after,) = inputs.read((values,))
    parts = [jnp.where(mask, part, 0) for part in (before, *(after - before))]
    if codes is None:
        return jnp.stack([part.sum() for part in parts])[None]
    return jax.ops.segment_sum(jnp.stack([*parts, mask], axis=1), codes, groups)
