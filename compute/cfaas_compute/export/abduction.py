"""Abduction on one row, as `scm.factual.abduct` does it on a table. Values are [1]."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.linalg import block_diag

from cfaas_compute.arrays import Floats
from cfaas_compute.export.portable import Control, Lookup, Portable, Slot, Terms
from cfaas_compute.export.state import State
from cfaas_compute.fit.calibration import estimate_of
from cfaas_compute.scm.basis import Network, Response
from cfaas_compute.scm.formula import evaluate
from cfaas_compute.scm.model import CausalModel, DistributedLag, Formula, Mechanism
from cfaas_compute.scm.terms import ar_scale

LARGEST = float(np.finfo(np.float32).max)


def traceable(response: Response) -> Response:
    """The same, with its networks side by side as one, which takes a third of the operators.

    NumPy cannot look a traced group up in its own arrays, so those tables become JAX's.
    """
    basis = response.basis
    if len(basis.networks) > 1:
        reads, first, second, bias = zip(*basis.networks, strict=True)
        joined = Network(np.hstack(reads), block_diag(*first), block_diag(*second), np.hstack(bias))
        basis = basis._replace(networks=(joined,))
    return response._replace(basis=basis, added=jax.tree.map(jnp.asarray, response.added))


def read_cells(slots: list[Slot], cells: Array) -> tuple[Array, Array]:
    """Which cells hold a value that their variable can have, and the values with 0 for others."""
    is_number = np.array([not len(slot.codes) and slot.other is None for slot in slots], bool)
    least = np.where(is_number, -LARGEST, [-1 * (slot.other is not None) for slot in slots])
    beyond = np.where(is_number, LARGEST, [len(slot.codes) for slot in slots])
    usable = (cells >= least) & (cells < beyond) & (is_number | (jnp.floor(cells) == cells))
    return usable, jnp.where(usable, cells, 0)


def coded(slot: Slot, place: Array) -> Array:
    """The model's value, for a device's."""
    return place if slot.is_as_coded else _at(np.r_[slot.other or 0, slot.codes], place + 1)


def stacked(inputs: list[Array]) -> Array:
    """[input, rows]. A mechanism may have no input."""
    return jnp.stack(jnp.broadcast_arrays(*inputs)) if inputs else jnp.zeros((0, 1))


def any_of(flags: list[Array]) -> Array:
    return reduce(jnp.logical_or, flags, jnp.zeros(1, bool))


def _at(table: Floats, place: Array) -> Array:
    if len(table) == 1:
        return jnp.asarray(table)
    return jnp.asarray(table, float).at[place.astype(jnp.int32)].get(wrap_negative_indices=False)


@dataclass(eq=False)
class Row:
    """It also stands in for the `DeviceTable` of a batch that has this row alone."""

    portable: Portable
    cells: Array
    state: State
    columns: dict[Hashable, Array] = field(default_factory=dict)
    missing: dict[str, Array] = field(default_factory=dict)
    means: dict[str, Array] = field(default_factory=dict)
    predictors: dict[str, Array] = field(default_factory=dict)
    _histories: dict[Hashable, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        portable, model, first = self.portable, self.model, int(self.portable.steps > 0)
        slots = [Slot("", np.arange(portable.steps))] * first + portable.recorded
        usable, places = read_cells(slots, self.cells)
        may_lack = {*model.mechanisms, *(cap.outcome for cap in portable.caps.values())}
        optional = np.array([s.name in may_lack or not np.isnan(s.fill) for s in slots])
        self.absent = (~usable & ~(jnp.isnan(self.cells) & optional)).any()[None]
        """Whether a cell that it needs is unusable. It then counts as a step with no row."""
        self.step, self.entity = places[:1], jnp.zeros(1)
        given = {}
        for at, slot in enumerate(portable.recorded, first):
            given[slot.name] = places[at : at + 1]
            self.columns[slot.name] = coded(slot, given[slot.name])
            if optional[at]:
                self.missing[slot.name] = ~usable[at : at + 1]
            if not np.isnan(slot.fill) and slot.name not in may_lack:
                self._fill(slot.name, slot.fill)
        for name in portable.entities:
            count = next(len(slot.codes) for slot in slots[first:] if slot.name == name)
            self.entity = self.entity * (count + 1) + given[name] + 1
        for name, most in portable.ceilings.items():
            self.columns[name] = jnp.minimum(self.columns[name], most)
        self._share_caps()
        for name in model.order:
            self._abduct(name)

    @property
    def model(self) -> CausalModel:
        return self.portable.model

    @property
    def factual(self) -> "Row":
        return self

    @cached_property
    def fractional(self) -> set[str]:
        """Any binary outcome may come with no record, and then holds its chance."""
        return set(filter(self.model.is_learned_binary, self.model.mechanisms))

    def keep(self, key: Hashable, make: Callable[[], Any]) -> Any:
        return make()

    def look_up(self, lookup: Lookup) -> Array:
        parts = (_at(a, self.step) * _at(b, self.entity) for a, b in lookup)
        return sum(parts, jnp.zeros(1))

    def is_missing(self, name: str) -> Array:
        return self.missing.get(name, jnp.zeros(1, bool))

    def history(self, key: Hashable, node: DistributedLag, now: Array) -> Array:
        """[1 + lag, …] of something that the lags of one source share, with 0 for no row."""
        shared = node.source, node.level, node.usual
        if (key, shared) not in self._histories:
            nodes = (n for n in self.model.nodes.values() if isinstance(n, DistributedLag))
            lags = max(n.max_lag for n in nodes if (n.source, n.level, n.usual) == shared)
            self._histories[key, shared] = self.state.history(jnp.where(self.absent, 0, now), lags)
        return self._histories[key, shared]

    def _fill(self, name: str, value: Array | Floats | float) -> None:
        self.columns[name] = jnp.where(self.missing[name], value, self.columns[name])

    def _share_caps(self) -> None:
        """Under its cap, a record is that of the uncapped outcome too."""
        self.censored: dict[str, Array] = {}
        for name, (outcome, limit) in self.portable.caps.items():
            value = self.columns[name] = self.columns[outcome]
            self.missing[name], unknown = self.missing[outcome], self.is_missing(str(limit))
            cap = self.columns[limit] if isinstance(limit, str) else limit
            self.censored[name] = (value >= cap) & ~self.missing[name] & ~unknown
            if limit in self.missing:  # What stands in for a blank must not cut the record short.
                self._fill(str(limit), jnp.maximum(cap, value))

    def _abduct(self, name: str) -> None:
        node, domain = self.model.nodes[name], self.model.domains[name]
        if isinstance(node, DistributedLag):
            now = level_of(node, self.columns[node.source]) - node.usual
            carried = weighed(node, self.history("recorded", node, now))
            self.columns[name] = carried + node.usual * node.weights.sum()
        elif isinstance(node, Formula):
            inputs = {source: self.columns[source] for source in node.inputs}
            found = evaluate(node.expression, inputs, jnp) + jnp.zeros(1)
            self.columns[name] = jnp.clip(found, domain.low, domain.high)
            self.missing[name] = any_of([jnp.isnan(found), *map(self.is_missing, node.inputs)])
        elif isinstance(node, Mechanism):
            self._learned(name, node)

    def _learned(self, name: str, mechanism: Mechanism) -> None:
        for source in mechanism.inputs:
            if control := self.portable.controls.get(source):
                self.columns[source] = self._control(control)
        terms, link = self.portable.terms[name], mechanism.link
        inputs = stacked([self.columns[source] for source in mechanism.inputs])
        predictor = traceable(estimate_of(mechanism.draws))(inputs, jnp)[:, 0] + self._terms(terms)
        if lags := len(coefficients := mechanism.nuisance.lag_coefficients):
            is_known = ~self.missing[name] & ~self.absent
            values = self.state.history(jnp.where(is_known, self.columns[name], 0), lags)[1:]
            known = self.state.history(is_known * 1.0, lags)[1:]
            earlier: Any = jnp.where(known > 0, values, _at(terms.lag_fill, self.entity))
            predictor += jnp.dot(coefficients, ar_scale(link, earlier, jnp))
            if len(terms.blank_lags):
                predictor += _at(terms.size, self.entity) * (terms.blank_lags @ (1 - known))
        self.predictors[name] = predictor
        self.means[name] = jnp.asarray(link.mean(predictor, jnp))
        self._fill(name, self.means[name])

    def _terms(self, terms: Terms) -> Array:
        found = self.look_up(terms.level)
        for cause, coefficient in terms.blank.items():
            found += _at(terms.size, self.entity) * coefficient * self.is_missing(cause)
        return found

    def _control(self, control: Control) -> Array:
        mechanism, zero = self.model.mechanisms[control.mechanism], jnp.zeros(1)
        inputs = [
            zero if n in self.portable.controls else self.columns[n] for n in mechanism.inputs
        ]
        found = control.weights @ traceable(mechanism.draws).basis.features(jnp.stack(inputs), jnp)
        for name, level, weight in control.outside:
            found += weight * (self.columns[name] if level is None else self.columns[name] == level)
        return jnp.asarray(found + self._terms(control.terms))


def level_of(node: DistributedLag, source: Array) -> Array:
    return source if node.level is None else (source == node.level) * 1.0


def weighed(node: DistributedLag, history: Array) -> Array:
    return jnp.tensordot(node.weights, history[: len(node.weights)], 1)
