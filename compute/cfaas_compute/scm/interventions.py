"""Changes to variables on chosen rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.scm.counterfactual import Forced, Rows, World
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.formula import Expression, evaluate

Kind = Literal["set", "shift", "scale", "formula"]
Nudge = Callable[[Ints, bool], Floats]
"""An addition to a learned outcome [rows, width], with its draws if they are asked for."""


@cache
def _marks(count: int) -> Floats:
    marks = np.arange(count, dtype=float)
    return np.asarray(marks + marks * 0.618034 % 1)


def _ends(rows: Ints) -> tuple[int, int]:
    return rows.item(0), rows.item(-1)


@dataclass(frozen=True, eq=False)
class Selection:
    """The rows of `span` for which `mask` holds; None is all of them."""

    span: slice
    mask: Flags | None = None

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

    def some(self, most: int) -> Ints:
        """Up to `most` rows, spread evenly but in no cycle."""
        if self.count <= most:
            return self.indices
        places: Ints = (_marks(most) * (self.count / most)).astype(int)
        return self.span.start + places if self.mask is None else self.indices[places]

    def holds(self, rows: Rows) -> Flags | None:
        """Which of the ascending `rows` are selected; None is all of them."""
        start, stop = self.span.start, self.span.stop
        first, last = (rows.start, rows.stop - 1) if isinstance(rows, slice) else _ends(rows)
        if self.mask is None and start <= first and last < stop:
            return None
        indices = np.arange(first, last + 1) if isinstance(rows, slice) else rows
        inside = (indices >= start) & (indices < stop)
        if self.mask is not None:
            inside[inside] = self.mask[indices[inside] - start]
        return None if inside.all() else inside


@dataclass(frozen=True, eq=False)
class Action:
    name: str
    kind: Kind
    amount: float | Expression | Floats
    """An array holds one value for each step, from the first one acted on."""
    on: Selection


@dataclass(frozen=True, eq=False)
class Scenario:
    """Stages apply in order. A formula reads the values from before its stage."""

    stages: tuple[tuple[Action, ...], ...] = ()
    nudges: Mapping[str, Nudge] = field(default_factory=dict)

    @cached_property
    def actions(self) -> list[Action]:
        return [action for stage in self.stages for action in stage]

    @cached_property
    def changed(self) -> set[str]:
        return {*(action.name for action in self.actions), *self.nudges}

    def world(self, factual: Factual, rows: Rows, with_draws: bool = False) -> World:
        indices = (
            np.arange(rows.start, rows.stop) if self.nudges and isinstance(rows, slice) else rows
        )
        nudges = {
            name: nudge(np.asarray(indices), with_draws) for name, nudge in self.nudges.items()
        }
        return World(self.force(factual, rows)[0], nudges)

    def force(self, factual: Factual, rows: Rows) -> tuple[dict[str, Forced], set[str]]:
        """The changed variables' values, and the names of those clipped to their range."""
        forced: dict[str, Forced] = {}
        clipped = set()
        for stage in self.stages:
            earlier = {name: change.values for name, change in forced.items()}
            for action in stage:
                name, acted = action.name, action.on.holds(rows)
                before = forced[name].values if name in forced else factual.values[name][rows]
                wanted = _apply(action, before, earlier, factual, rows)
                after = _within(
                    wanted,
                    before,
                    factual.model.domains[name].low,
                    factual.model.domains[name].high,
                )
                if acted is not None:
                    wanted, after = np.where(acted, wanted, before), np.where(acted, after, before)
                if after is not wanted and (np.abs(after - wanted) > 1e-12 * np.abs(after)).any():
                    clipped.add(name)
                if acted is not None and name in forced:
                    already = forced[name].acted
                    acted = None if already is None else acted | already
                forced[name] = Forced(after, acted)
        return forced, clipped


def _apply(
    action: Action, before: Floats, earlier: dict[str, Floats], factual: Factual, rows: Rows
) -> Floats:
    amount = action.amount
    if isinstance(amount, Expression):
        columns = {name: earlier.get(name, factual.values[name][rows]) for name in amount.names}
        with np.errstate(all="ignore"):
            return np.asarray(evaluate(amount, columns, np) + np.zeros_like(before))
    if isinstance(amount, np.ndarray):
        ahead = factual.panel.step[rows] - factual.panel.step[action.on.span.start]
        return np.asarray(amount[np.clip(ahead, 0, len(amount) - 1)])
    if action.kind == "set":
        return np.full(len(before), amount)
    return before + amount if action.kind == "shift" else before * amount


def _within(values: Floats, before: Floats, low: float, high: float) -> Floats:
    """Clipped, though a value that was recorded out of range is not pulled in."""
    if low == -np.inf and high == np.inf:
        return values
    return np.minimum(np.maximum(values, np.minimum(low, before)), np.maximum(high, before))
