"""A factual kept on the device, and the batches of its rows that kernels work on."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.tree_util import register_dataclass
from numpy.typing import NDArray

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.device import (
    CAPACITIES,
    Dual,
    capacity_for,
    fetch,
    filled,
    kernel,
    padded,
    put,
    rounded_up,
    zeros,
)
from cfaas_compute.scm.factual import Factual

STEP = ("step",)
"""The key of the column of steps. A variable's key is its name."""
FEW_ROWS = 1024
"""The size of a batch of picked rows. A sample of as many gives a width to within about 2%."""
MIDDLE_FROM = 400_000
"""From this many rows, a size of batch for narrow windows saves more than it takes to compile."""


@register_dataclass
@dataclass(frozen=True, eq=False)
class Span:
    """`size` rows in a run."""

    start: Any
    size: int = field(metadata={"static": True})

    @property
    def index(self) -> Array:
        return jnp.asarray(self.start + jnp.arange(self.size, dtype=jnp.int32))

    def take(self, column: Array) -> Array:
        if column.shape[-1] == self.size:
            return column
        return lax.dynamic_slice_in_dim(column, self.start, self.size, axis=-1)


@register_dataclass
@dataclass(frozen=True, eq=False)
class Picks:
    """Any rows. A place that holds none has the index -1."""

    index: Any

    def take(self, column: Array) -> Array:
        return column.at[..., jnp.maximum(self.index, 0)].get(mode="promise_in_bounds")


Rows = Span | Picks


class TimeLayout(NamedTuple):
    """A batch's rows as tracks of consecutive steps, for lags to run along."""

    rows: Array  # [step, track]: a place in the batch, or -1
    cells: Array  # [rows]: each row's place in the flattened `rows`


class DeviceTable:
    """The first `history` rows were recorded, and the others are forecasts.

    `extra` columns, under keys that are not names, may be used to select and group rows.
    """

    def __init__(
        self, factual: Factual, history: int = 0, extra: Mapping[Hashable, Floats] | None = None
    ) -> None:
        self.factual, self.model, self.history = factual, factual.model, history or factual.rows
        self.capacity = capacity_for(factual.rows)
        columns = [*factual.values.items(), (STEP, factual.panel.step), *(extra or {}).items()]
        self.columns = {key: self.put(values) for key, values in columns}
        self.responses = {name: self.put(its) for name, its in factual.responses.items()}
        self.predictors = {name: self.put(its) for name, its in factual.linear_predictors.items()}
        self.means = {name: self.put(factual.mean(name)) for name in factual.responses}
        self.averaged = {
            name: (
                {n: self.put_future(gap) for n, gap in its.gaps.items()},
                self.put_future(its.rest),
            )
            for name, its in factual.averaged.items()
        }
        self.max_lag = self.model.max_lag(set(self.model.domains), self.model.order)
        self._kept: dict[Hashable, Any] = {}

    def put(self, column: NDArray[Any]) -> Array:
        found: Array = put(padded(np.asarray(column, float), self.capacity))
        return found

    @cached_property
    def future_size(self) -> int:
        return capacity_for(self.factual.rows - self.history)

    def put_future(self, values: Floats, fill: float = 0) -> Array:
        """An array with an entry for each of the first future rows."""
        found: Array = put(padded(values, self.future_size, fill))
        return found

    @property
    def nbytes(self) -> int:
        parts = self.columns, self.responses, self.predictors, self.means
        return sum(column.nbytes for part in parts for column in part.values())

    def keep(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """Parameters, put on the device when first used and kept there."""
        if key not in self._kept:
            self._kept[key] = put(make())
        return self._kept[key]

    @cached_property
    def sizes(self) -> list[int]:
        """Of the batches that hold a run of rows, ascending."""
        largest = capacity_for(max(self.history, self.factual.rows - self.history))
        if self.max_lag or self.model.spillovers or self.capacity <= CAPACITIES[-1]:
            largest = self.capacity
        middle = capacity_for(largest // 16) if largest >= MIDDLE_FROM else largest
        return sorted({middle, largest})

    @cached_property
    def tracks(self) -> tuple[Ints, Ints]:
        """Every row's `TimeLayout`, on the host."""
        tracks = self.factual.panel.tracks(np.arange(self.factual.rows), self.max_lag)
        # Rounded up, so that a table with a few more steps needs no new kernels.
        rows = np.full((rounded_up(tracks.shape[1]), tracks.shape[0]), -1, np.int32)
        rows[tracks.place, tracks.track] = np.arange(self.factual.rows)
        return rows, (tracks.place * tracks.shape[0] + tracks.track).astype(np.int32)

    def batch(self, span: slice, scenarios: int = 1, *, lagged: bool = False) -> "Batch":
        """The smallest that holds the span. Where lags act, that is the whole table."""
        layout, length = None, span.stop - span.start
        if lagged:
            length, layout = self.capacity, self.keep("layout", self._layout)
        # Only a window over most of a large table and of its future needs the whole capacity.
        size = next((size for size in self.sizes if size >= length), self.capacity)
        start = min(span.start, self.capacity - size)
        return Batch(self, Span(np.int32(start), size), size, scenarios, layout, start)

    def batches(self, span: slice, *, lagged: bool = False) -> Iterator[tuple["Batch", slice]]:
        """Each with the part of the span that it holds."""
        for start in range(span.start, span.stop, self.sizes[-1]):
            part = slice(start, min(start + self.sizes[-1], span.stop))
            yield self.batch(part, lagged=lagged), part

    def picked(self, rows: Ints, scenarios: int = 1) -> "Batch":
        """At most FEW_ROWS rows, with no history."""
        return Batch(self, Picks(padded(rows.astype(np.int32), FEW_ROWS, -1)), FEW_ROWS, scenarios)

    def on_every_row(self, work: Callable[["Batch"], Array], *, lagged: bool) -> Floats:
        """What `work` gives [..., rows], on the host. It is for fits, not for questions."""
        parts = [
            fetch(work(batch))[..., part.start - batch.start : part.stop - batch.start]
            for batch, part in self.batches(slice(0, self.factual.rows), lagged=lagged)
        ]
        return np.concatenate(parts, axis=-1)

    def _layout(self) -> TimeLayout:
        rows, cells = self.tracks
        return TimeLayout(put(rows), put(padded(cells, self.capacity)))


@dataclass(eq=False)
class Batch:
    """Some rows under some scenarios at once. Its arrays of values are [scenario, rows]."""

    table: DeviceTable
    rows: Rows
    size: int
    scenarios: int = 1
    layout: TimeLayout | None = None
    start: int = 0
    """The first row, where they are a run."""
    masks: dict[Hashable, Array] = field(default_factory=dict)

    @property
    def indices(self) -> Ints:
        """Each place's row, on the host. It is for small batches."""
        run = isinstance(self.rows, Span)
        rows = np.arange(self.start, self.start + self.size) if run else fetch(self.rows.index)
        return np.minimum(rows, self.table.factual.rows - 1)

    @property
    def zero(self) -> Dual:
        return Dual(zeros((self.scenarios, self.size)))

    def constant(self, value: float) -> Dual:
        return Dual(filled(np.float64(value), shape=(self.scenarios, self.size)))

    def recorded(self, key: Hashable) -> Dual:
        return self.column(self.table.columns[key])

    def column(self, column: Array) -> Dual:
        return Dual(_column(self.rows, column, scenarios=self.scenarios))

    def inputs(
        self, names: tuple[str, ...], changed: Mapping[str, Dual]
    ) -> tuple["Inputs", tuple[Dual, ...]]:
        """Some variables as one kernel's arguments, whichever of them have changed."""
        zero, columns = self.zero, tuple(self.table.columns[name] for name in names)
        flags = np.array([name in changed for name in names], bool)
        return Inputs(self.rows, columns, flags), tuple(changed.get(name, zero) for name in names)


class Inputs(NamedTuple):
    rows: Rows
    columns: tuple[Array, ...]
    changed: Any  # [input]

    def read(self, values: tuple[Array, ...]) -> tuple[list[Array], list[Array]]:
        """Inside a kernel: each input as recorded [rows], and as it now is [scenario, rows]."""
        before = [self.rows.take(column) for column in self.columns]
        pairs = enumerate(zip(values, before, strict=True))
        return before, [jnp.where(self.changed[at], new, old) for at, (new, old) in pairs]


@kernel("scenarios")
def _column(rows: Rows, column: Array, *, scenarios: int) -> Array:
    values = rows.take(column)
    return jnp.broadcast_to(values, (scenarios, len(values)))
