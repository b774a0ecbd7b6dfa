"""A counterfactual on the host, with the gradient of any figure in every row's levers.

The kernels differentiate forwards, which costs a pass for each setting. This goes in reverse
(Griewank and Walther, 2008), so one pass serves any number of settings, and nothing is compiled.
A step that acts row by row has its slopes from central differences. Lags and spillover are linear,
and are transposed. Arrays are [rows].
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.scm.equations import CUSHION
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.formula import OPERATIONS, Expression
from cfaas_compute.scm.model import DistributedLag, Formula, Mechanism, Spillover
from cfaas_compute.scm.panel import Tracks
from cfaas_compute.simulation.forcing import Forcing
from cfaas_compute.targeting.expectation import responded, slope_in

TOTALS = ("sum", "mean", "strict sum")
_SMOOTH = ("+", "-", "*", "/", "**", "negate", "min", "max", "abs", "log", "exp", "if")
STEP = 1e-6

Seeds = defaultdict[str, Floats | float]
"""A figure's derivative in each variable."""


class Traced(NamedTuple):
    value: Floats
    back: Callable[[Floats, Seeds], None]
    """Adds to the seeds what follows from a figure's derivative in `value`."""


def traced(expression: Expression, read: Callable[[str], Floats], counts: Floats) -> Traced:
    """A total counts each row `counts` times, and has the shape ()."""
    op = expression.op
    if op == "number":
        return Traced(np.asarray(expression.value, float), lambda *_: None)
    if op == "name":
        name = str(expression.value)
        return Traced(read(name), lambda seed, seeds: seeds.update({name: seeds[name] + seed}))
    parts = [traced(part, read, counts) for part in expression.args]
    values = [part.value for part in parts]
    if op in TOTALS:
        shares = counts * ~np.isnan(values[0])
        shares = shares / shares.sum() if op == "mean" else shares
        total = np.sum(np.nan_to_num(values[0]) * shares)
        return Traced(np.asarray(total), lambda seed, seeds: parts[0].back(seed * shares, seeds))

    def moved(at: int, by: Floats | float) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(OPERATIONS[op](np, *values[:at], values[at] + by, *values[at + 1 :]))

    def back(seed: Floats, seeds: Seeds) -> None:
        for at in range(op == "if", len(parts)) if op in _SMOOTH else ():
            if expression.args[at].names:
                step = STEP * (np.abs(values[at]) + (op in ("+", "-", "*") or 1e-3))
                slope = seed * np.nan_to_num((moved(at, step) - moved(at, -step)) / (2 * step))
                parts[at].back(slope if values[at].ndim else slope.sum(), seeds)

    return Traced(moved(0, 0.0), back)


@dataclass(frozen=True, eq=False)
class Layout:
    """What all the passes over some rows share. The rows hold whole steps."""

    factual: Factual

    @cached_property
    def tracks(self) -> Callable[[int], tuple[Tracks, Tracks]]:
        """For a longest lag: forwards in time, and backwards."""

        def both(max_lag: int) -> tuple[Tracks, Tracks]:
            its = self.factual.panel.tracks(np.arange(self.factual.rows), max_lag)
            ends = np.zeros(its.shape[0], int)
            np.maximum.at(ends, its.track, its.place)
            return its, Tracks(its.track, ends[its.track] - its.place, its.shape)

        return cache(both)

    @cached_property
    def rivals(self) -> dict[str, tuple[Ints, Ints]]:
        factual = self.factual
        return {
            n: its.places(factual.values, factual.panel)
            for n, its in factual.model.spillovers.items()
        }


@dataclass(frozen=True, eq=False)
class Pass:
    """Every row keeps its noise. A binary outcome enters its children as a chance."""

    layout: Layout
    forcing: Forcing
    _found: dict[str, Traced] = field(default_factory=dict)

    def values(self, name: str) -> Floats:
        factual, forced = self.layout.factual, self.forcing.forced.get(name)
        node, natural = factual.model.nodes.get(name), factual.values[name]
        if node and not self._changed.isdisjoint(factual.model.lags[name]):
            if name not in self._found:
                self._found[name] = self._node(name, node)
            natural = self._found[name].value
        return natural if forced is None else np.where(forced.acted, forced.values, natural)

    def gradient(self, seeds: Seeds, levers: list[str]) -> list[Floats]:
        """The figure's whole derivative in the value that each lever is given."""
        model, seeds = self.layout.factual.model, seeds.copy()
        for name in reversed(model.order):
            if (
                name in self._found
                and name in seeds
                and any(one in model.lags[name] for one in levers)
            ):
                forced = self.forcing.forced.get(name)
                flows = np.ones(self.layout.factual.rows) if forced is None else 1.0 - forced.acted
                self._found[name].back(seeds[name] * flows, seeds)
        return [seeds[name] + np.zeros(self.layout.factual.rows) for name in levers]

    @cached_property
    def _changed(self) -> set[str]:
        return {*self.forcing.forced, *self.forcing.shifts}

    def _node(self, name: str, node: DistributedLag | Spillover | Formula | Mechanism) -> Traced:
        if isinstance(node, Mechanism):
            return self._learned(name, node)
        factual = self.layout.factual
        if isinstance(node, Formula):
            domain, found = (
                factual.model.domains[name],
                traced(node.expression, self.values, np.ones(1)),
            )
            value = found.value.clip(domain.low, domain.high)
            return Traced(
                value, lambda seed, seeds: found.back(seed * (value == found.value), seeds)
            )
        after, before = self.values(node.source), factual.values[node.source]
        if isinstance(node, DistributedLag):
            forwards, backwards = self.layout.tracks(node.max_lag)
            moves = node.carried(after, forwards) - node.carried(before, forwards)
        else:
            places = self.layout.rivals[name]
            moves = ((node.laid(after, *places) - node.laid(before, *places)) @ node.weights[0].T)[
                places
            ]

        def back(seed: Floats, seeds: Seeds) -> None:
            if isinstance(node, DistributedLag):
                seeds[node.source] += backwards.convolve(node.weights, seed) * (node.level is None)
                return
            laid = np.zeros((places[0].max() + 1, len(node.centres)))
            laid[places] = seed
            slope = (after > node.least) / np.maximum(after, node.least) if node.is_log else 1.0
            seeds[node.source] += (laid @ node.weights[0])[places] * slope

        return Traced(factual.values[name] + moves, back)

    def _learned(self, name: str, mechanism: Mechanism) -> Traced:
        factual, inputs = self.layout.factual, list(map(self.values, mechanism.inputs))
        shift = responded(mechanism.response, inputs)[0] - factual.responses[name]
        if mechanism.max_lag:
            shift = self.layout.tracks(mechanism.max_lag)[0].ar_filter(
                mechanism.ar_coefficients, shift
            )

        def back(seed: Floats, seeds: Seeds) -> None:
            high, low = (self._outcome(name, mechanism, shift + step) for step in (STEP, -STEP))
            seed = seed * (high - low) / (2 * STEP)
            if mechanism.max_lag:
                backwards = self.layout.tracks(mechanism.max_lag)[1]
                seed = backwards.ar_filter(mechanism.ar_coefficients, seed)
            for at, source in enumerate(mechanism.inputs):
                if inputs[at] is not factual.values[source]:
                    seeds[source] += seed * slope_in(mechanism.response, inputs, at)

        return Traced(self._outcome(name, mechanism, shift), back)

    def _outcome(self, name: str, mechanism: Mechanism, shift: Floats) -> Floats:
        """As the kernels of `scm.equations` have it."""
        factual, link = self.layout.factual, mechanism.link
        value, domain = factual.values[name], factual.model.domains[name]
        mean, after = factual.mean(name), link.mean(factual.linear_predictors[name] + shift)
        move, added = after - mean, self.forcing.shifts.get(name, np.zeros((1, 1)))[0]
        if domain.levels:
            return np.asarray(
                value + move * np.where(move > 0, (1 - value) / (1 - mean), value / mean) + added
            )
        if mechanism.proportional:
            floor, cushion = (
                domain.low + domain.rest * (value <= domain.low),
                CUSHION * link.scale - domain.low,
            )
            move = (
                (np.maximum(after, floor) - np.maximum(mean, floor))
                * (value + cushion)
                / (mean + cushion)
            )
            added = added * (1 + move / (np.maximum(value, domain.low) + cushion))
        ends = np.minimum(domain.low, value), np.maximum(domain.high, value)
        return np.asarray(np.clip(value + move + added, *ends))
