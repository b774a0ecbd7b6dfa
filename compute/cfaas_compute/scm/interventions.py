"""Action, the second of a counterfactual's three steps: put values in variables' places."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

import jax.numpy as jnp
import numpy as np
from jax import Array

from cfaas_compute.arrays import Floats
from cfaas_compute.device import (
    EDGES,
    Dual,
    capacity_for,
    clip,
    differentiable,
    kernel,
    padded,
    put,
)
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.interpreter import interpret
from cfaas_compute.scm.resident import STEP, Batch, Rows, Span
from cfaas_compute.scm.selection import Selection, any_of
from cfaas_compute.scm.spillover import spilled

Kind = Literal["set", "shift", "scale", "formula"]

DIRECTIONS = 4
"""Derivatives are taken for this many amounts at once, which covers most searches in one pass."""


@dataclass(frozen=True, eq=False)
class PerRow:
    """An amount for each of a table's rows. A row with NaN is not acted on."""

    values: Floats

    @cached_property
    def column(self) -> Array:
        found: Array = put(padded(self.values, capacity_for(len(self.values)), np.nan))
        return found


@dataclass(frozen=True, eq=False)
class Action:
    name: str
    kind: Kind
    amount: float | Expression | Floats | PerRow
    """An array holds one value for each step, from the first one acted on. One of [step, entity]
    starts at the first future row, and leaves its NaN cells as they are."""
    on: Selection
    may_clip: bool = False
    """Whether its author accepts that bounds cut it short."""

    @property
    def settles(self) -> bool:
        """Whether the variable's own course no longer counts, where it is acted on."""
        if isinstance(self.amount, Expression):
            return self.name not in self.amount.names
        return self.kind == "set"

    @property
    def line(self) -> tuple[float, float]:
        """(a, b) in x' = a·x + b, where x is the variable or what a formula or an array gives."""
        if not isinstance(self.amount, float):
            return 1.0, 0.0
        return (self.amount, 0.0) if self.kind == "scale" else (self.kind == "shift", self.amount)


class AdditiveShift(Protocol):
    """An addition to a learned outcome's values, such as an event taken away."""

    def on(self, batch: Batch, with_draws: bool) -> Dual: ...

    def touched(self, batch: Batch) -> Array:
        """The rows [rows] on which it, or its error, starts."""


@dataclass(frozen=True, eq=False)
class Scenario:
    """Stages apply in order. A formula reads the values from before its stage."""

    stages: tuple[tuple[Action, ...], ...] = ((),)
    additive_shifts: Mapping[str, AdditiveShift] = field(default_factory=dict)

    @cached_property
    def actions(self) -> list[Action]:
        return [action for stage in self.stages for action in stage]

    @cached_property
    def changed(self) -> set[str]:
        return {*(action.name for action in self.actions), *self.additive_shifts}

    @cached_property
    def structure(self) -> Hashable:
        """Scenarios of one search that share it differ only in numbers, and can share a batch."""
        return tuple(
            (one.name, one.on, None if isinstance(one.amount, float) else one)
            for one in self.actions
        )

    def plus(self, actions: Sequence[Action]) -> "Scenario":
        return replace(self, stages=(*self.stages[:-1], (*self.stages[-1], *actions)))


class Do(NamedTuple):
    """do(X = values) on the `acted` rows, or on all. With no values, X is held as recorded."""

    values: Dual | None
    acted: Array | None = None


@dataclass(frozen=True, eq=False)
class Intervention:
    """What differs from the record, on one batch."""

    forced: dict[str, Do] = field(default_factory=dict)
    additive_shifts: dict[str, Dual] = field(default_factory=dict)
    clipped: list[tuple[str, Array]] = field(default_factory=list)
    """For actions on bounded variables: how much a bound took from each scenario's [scenario]."""
    asked: list[Array] = field(default_factory=list)
    """For the same actions: how large the change was to be, summed over the rows [scenario]."""
    settled: dict[str, Array] = field(default_factory=dict)
    """The rows [rows] on which a variable was set, where its value had only been a forecast."""

    @cached_property
    def changed(self) -> set[str]:
        given = (name for name, do in self.forced.items() if do.values is not None)
        return {*given, *self.additive_shifts}

    def values(self, batch: Batch, name: str) -> Dual:
        do = self.forced.get(name)
        return do.values if do and do.values else batch.recorded(name)


def act(
    batch: Batch,
    scenarios: Sequence[Scenario],
    *,
    with_draws: bool = False,
    along: Sequence[Action] = (),
) -> Intervention:
    """The scenarios share a structure, and the last fills the batch's spare places.

    Values get derivatives in the amounts of the actions `along`, at most DIRECTIONS of them.
    """
    scenarios = [*scenarios, *[scenarios[-1]] * (batch.scenarios - len(scenarios))]
    found, earlier = _acted(batch, scenarios, along)
    if (model := batch.table.model).spills(found.forced):
        # A row's rivals may lie outside the batch, so their changes are taken from the whole table.
        whole = batch.table.batch(slice(0, batch.table.factual.rows), batch.scenarios)
        is_whole = isinstance(batch.rows, Span) and batch.size == whole.size
        sources = found if is_whole else _acted(whole, scenarios, along)[0]
        for name, node in model.spillovers.items():
            if node.source in found.forced:
                moved = sources.values(whole, node.source)
                found.forced[name] = Do(spilled(batch, name, node, moved, with_draws))
    for name, shift in scenarios[0].additive_shifts.items():
        found.additive_shifts[name] = shift.on(batch, with_draws)
    if found.settled:
        _stop_averaging(batch, found, earlier.settled)
    return found


def _acted(
    batch: Batch, scenarios: Sequence[Scenario], along: Sequence[Action]
) -> tuple[Intervention, Intervention]:
    """After all the stages, and before the last."""
    found = earlier = Intervention()
    for stage in zip(*(scenario.stages for scenario in scenarios), strict=True):
        earlier = Intervention(dict(found.forced), settled=dict(found.settled))
        for actions in zip(*stage, strict=True):
            _apply(batch, actions, earlier, found, along)
    return found, earlier


def _stop_averaging(batch: Batch, found: Intervention, assumed: dict[str, Array]) -> None:
    """Take from each forecast what it held for not knowing the variables that are now set."""
    table = batch.table
    for outcome, its in table.factual.averaged.items():
        gaps, rest = table.averaged[outcome]
        parts = [(gaps[n], 1.0, on) for n, on in found.settled.items() if n in gaps]
        parts += [(rest, its.shares[n], on) for n, on in assumed.items() if n in its.shares]
        for future, share, acted in parts:
            shift = found.additive_shifts.get(outcome, batch.zero)
            less = less_future(batch, shift.value, future, share, acted)
            found.additive_shifts[outcome] = Dual(less, shift.tangent)


def less_future(batch: Batch, values: Array, future: Array, share: float, acted: Array) -> Array:
    """values - share · future, on the acted rows of the future."""
    constants = np.int32(batch.table.history), np.float64(share)
    found: Array = _less_future(batch.rows, values, future, acted, *constants)
    return found


@kernel()
def _less_future(
    rows: Rows, values: Array, future: Array, acted: Array, history: Array, share: Array
) -> Array:
    ahead = rows.index - history
    return values - jnp.where(acted & (ahead >= 0), share * future[ahead], 0)


@kernel()
def _by_row(rows: Rows, future: Array, acted: Array, history: Array, like: Array) -> Any:
    ahead = rows.index - history
    acted &= (ahead >= 0) & ~jnp.isnan(future[ahead])
    return jnp.broadcast_to(jnp.where(acted, future[ahead], 0), like.shape), acted


@kernel()
def _per_row(rows: Rows, column: Array, acted: Array, form: Array, now: Array) -> Any:
    amounts, (shifts, scales) = rows.take(column), form
    acted &= ~jnp.isnan(amounts)
    wanted = jnp.where(shifts, now + amounts, jnp.where(scales, now * amounts, amounts))
    return jnp.where(acted, wanted, 0), acted


def _apply(
    batch: Batch,
    actions: tuple[Action, ...],
    earlier: Intervention,
    found: Intervention,
    along: Sequence[Action],
) -> None:
    action, table = actions[0], batch.table
    name, acted, source = action.name, action.on.on(batch), None
    if isinstance(action.amount, Expression):
        source = interpret(batch, action.amount, lambda its: earlier.values(batch, its), acted)
    elif isinstance(action.amount, PerRow):
        form = np.array([action.kind == "shift", action.kind == "scale"])
        now = found.values(batch, name).value
        given, acted = _per_row(batch.rows, action.amount.column, acted, form, now)
        source = Dual(given)
    elif isinstance(action.amount, np.ndarray) and action.amount.ndim == 2:
        future, history = table.put_future(action.amount.ravel(), np.nan), np.int32(table.history)
        given, acted = _by_row(batch.rows, future, acted, history, batch.zero.value)
        source = Dual(given)
    elif isinstance(action.amount, np.ndarray):
        first = np.float64(table.factual.panel.step[action.on.span.start])
        listed = padded(action.amount.astype(float), EDGES, action.amount[-1])
        source = Dual(_by_step(batch.rows, table.columns[STEP], listed, first, batch.zero.value))
    lines: Any = np.array([one.line for one in actions], float).T
    seed = None
    if action in along:
        seed = np.zeros((DIRECTIONS, *lines.shape))
        seed[along.index(action), int(action.kind != "scale")] = 1
    before, domain = found.forced.get(name), table.model.domains[name]
    current = before.values if before else None
    settings = np.array([current is not None, source is not None, domain.low, domain.high])
    values = _assign(
        (batch.rows, table.columns[name], acted, settings),
        Dual(lines, None if seed is None else put(seed)),
        current or batch.zero,
        source or batch.zero,
        bounded=domain.is_bounded,
    )
    if domain.is_bounded:
        found.clipped.append((name, values.aux[0]))
        found.asked.append(values.aux[1])
    if action.settles and action.on.span.stop > table.history:
        settled = found.settled.get(name)
        found.settled[name] = acted if settled is None else any_of([acted, settled])
    if before and before.acted is not None:
        acted = any_of([acted, before.acted])
    found.forced[name] = Do(values, acted)


@differentiable("bounded")
def _assign(
    constants: tuple[Rows, Array, Array, Array],
    lines: Array,
    current: Array,
    source: Array,
    *,
    bounded: bool,
) -> tuple[Array, tuple[Array, Array] | None]:
    """x' = a·x + b on the acted rows, within bounds that pull in no value already outside them."""
    rows, column, acted, (has_current, has_source, low, high) = constants
    before = jnp.where(has_current, current, rows.take(column))
    given = jnp.where(has_source, source, before)
    # A formula outcome may have no recorded value, and can still be set.
    given = jnp.where((lines[0, :, None] == 0) & jnp.isnan(given), 0, given)
    wanted = jnp.where(acted, lines[0, :, None] * given + lines[1, :, None], before)
    wanted = jnp.where(jnp.isinf(wanted), jnp.nan, wanted)
    if not bounded:
        return wanted, None
    after = clip(wanted, jnp.minimum(low, before), jnp.maximum(high, before))
    taken, asked = jnp.abs(after - wanted), jnp.abs(wanted - before)
    taken = jnp.where(taken > 1e-12 * jnp.abs(after), taken, 0)
    return after, (taken.sum(axis=1), jnp.where(asked > 0, asked, 0).sum(axis=1))


@kernel()
def _by_step(rows: Rows, step: Array, listed: Array, first: Array, like: Array) -> Array:
    ahead = jnp.clip(rows.take(step) - first, 0, len(listed) - 1).astype(jnp.int32)
    return jnp.broadcast_to(listed[ahead], like.shape)


def seeded(batch: Batch, values: Dual, tangent: Dual | None = None) -> Dual:
    """`values`, with a derivative of 1, or of `tangent`, in every direction."""
    return Dual(values.value, _in_every_direction((tangent or batch.constant(1)).value))


@kernel()
def _in_every_direction(tangent: Array) -> Array:
    return jnp.broadcast_to(tangent, (DIRECTIONS, *tangent.shape))


def differs(batch: Batch, name: Hashable, values: Dual) -> Array:
    """The rows [rows] on which any scenario's value is not the recorded one."""
    found: Array = _differs(batch.rows, batch.table.columns[name], values.value)
    return found


@kernel()
def _differs(rows: Rows, column: Array, values: Array) -> Array:
    return (values != rows.take(column)).any(axis=0)
