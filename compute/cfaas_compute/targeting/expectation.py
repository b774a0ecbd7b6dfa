"""Each row's expected outcome under an intervention, given its causes: E[Y | do(a), X = x].

Unlike a counterfactual it never reads the row's own outcomes, so it serves rows that have none.
Noise is integrated out where that matters: a binary that causes something is weighed both ways, and
a number that passes through a bend, such as a cap, is taken at STRATA quantiles.

Values are [1 or 1 + draw, rows]: the estimate, and then the estimate in each draw.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cfaas_compute.arrays import Floats, Ints, evenly
from cfaas_compute.scm.basis import Response
from cfaas_compute.scm.equations import CUSHION
from cfaas_compute.scm.formula import evaluate
from cfaas_compute.scm.model import DistributedLag, Formula, Mechanism
from cfaas_compute.scm.noise import Coefficients
from cfaas_compute.scm.panel import Tracks
from cfaas_compute.simulation.forcing import Forcing
from cfaas_compute.simulation.stochastic import StochasticModel

STRATA = 48
BLOCK_CELLS = 100_000
"""Features times rows. Few enough to stay in the CPU's cache."""
CENTRED_ROWS = 2000
STEP = 1e-5
"""Of a central difference, as a share of the input's spread."""

Values = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Causes:
    """Some rows. Every array is [rows]."""

    values: Mapping[str, Floats]
    like: Ints
    """The model's row whose entity, trend and season each one has."""
    tracks: Callable[[int], Tracks] | None = None
    """Only where they are the model's own rows, with the history that lags need."""


@dataclass(frozen=True, eq=False)
class Expectation:
    """Of the variables `names`. `settled` nodes, such as levers that follow, keep their noise."""

    world: StochasticModel
    names: Sequence[str]
    settled: frozenset[str] = frozenset()
    with_draws: bool = True
    _centres: Values = field(default_factory=dict, init=False)

    @cached_property
    def order(self) -> list[str]:
        model = self.world.model
        return [its for its in model.order if any(its in model.lags[name] for name in self.names)]

    @cached_property
    def branches(self) -> dict[str, int]:
        """The outcomes whose noise matters to a mean, each with the values that it is taken at."""
        model, found = self.world.model, {}
        nodes = [model.nodes[name] for name in self.order]
        bent = [
            its for its in nodes if isinstance(its, Formula) and self.world.bends(its.expression)
        ]
        for name in (its for its in self.order if its in model.mechanisms.keys() - self.settled):
            is_bent = any(name in model.lags[source] for its in bent for source in its.inputs)
            is_cause = any(isinstance(its, Mechanism) and name in its.inputs for its in nodes)
            if model.domains[name].levels and (is_bent or is_cause):
                found[name] = 2
            elif is_bent and name in self.world.noises:
                found[name] = STRATA
        return found

    def of(self, causes: Causes, forcing: Forcing) -> Values:
        start = {
            name: np.where(its.acted, its.values, causes.values.get(name, 0))[None]
            for name, its in forcing.forced.items()
            if name not in self.world.model.nodes
        }
        found: Values = {}
        for weight, values in self._worlds(causes, forcing, self.order, start):
            for name in self.names:
                part = _read(causes, values, name)
                found[name] = part if weight is None else found.get(name, 0) + weight * part
        return found

    def _worlds(
        self, causes: Causes, forcing: Forcing, order: list[str], values: Values
    ) -> Iterator[tuple[Floats | None, Values]]:
        """Each way that the noise may fall, with its chance."""
        for at, name in enumerate(order):
            mean, forced = self._mean(causes, forcing, name, values), forcing.forced.get(name)
            outcomes = self._outcomes(causes, name, mean, values) if name in self.branches else None
            for chance, its in outcomes or [(None, mean)]:
                values[name] = its if forced is None else np.where(forced.acted, forced.values, its)
                if chance is not None:
                    for more, later in self._worlds(causes, forcing, order[at + 1 :], dict(values)):
                        yield chance if more is None else chance * more, later
            if outcomes:
                return
        yield None, values

    def _outcomes(
        self, causes: Causes, name: str, mean: Floats, values: Values
    ) -> Iterator[tuple[Floats | None, Floats]]:
        if self.branches[name] == 2:
            yield from ((1 - mean, 0 * mean[:1]), (mean, 0 * mean[:1] + 1))
            return
        noise, domain = self.world.noises[name], self.world.model.domains[name]
        inputs = [_read(causes, values, source)[:1] for source in noise.features.reads]
        estimate = Coefficients._make(part[:1] for part in noise.coefficients)
        spread = noise.given(inputs, mean[:1], causes.like, estimate)
        for level in (np.arange(STRATA) + 0.5) / STRATA:
            found = spread.quantile(np.full(mean[:1].shape, np.log1p(-level))) + (mean - mean[:1])
            found = np.rint(found) if noise.is_whole else found
            yield np.full((1, 1), 1 / STRATA), found.clip(domain.low, domain.high)

    def _mean(self, causes: Causes, forcing: Forcing, name: str, values: Values) -> Floats:
        node, domain = self.world.model.nodes[name], self.world.model.domains[name]
        added = forcing.shifts.get(name)
        if added is not None:
            added = _in_draws(added) if self.with_draws else added[:1]
        if isinstance(node, Formula):
            inputs = {source: _read(causes, values, source) for source in node.inputs}
            with np.errstate(all="ignore"):
                found = evaluate(node.expression, inputs, np) + np.zeros((1, len(causes.like)))
        elif isinstance(node, Mechanism):
            found = self._learned(causes, name, node, values)
            if (
                added is not None and node.proportional
            ):  # It grows with the mean, as in the kernels.
                before = node.link.mean(self.world.factual.linear_predictors[name][causes.like])
                above = before - node.link.origin + CUSHION * node.link.scale
                added = added * (1 + (found - before) / above)
        else:
            found = causes.values[name][None]
            if isinstance(node, DistributedLag) and causes.tracks and node.source in values:
                after, before = values[node.source], causes.values[node.source]
                if node.level is not None:
                    after, before = (after == node.level) * 1.0, (before == node.level) * 1.0
                moves = causes.tracks(node.max_lag).convolve(node.weights, (after - before).T)
                found = found + moves.T
        found = found if added is None else found + added
        return np.asarray(found.clip(domain.low, domain.high) if domain.is_bounded else found)

    def _learned(self, causes: Causes, name: str, mechanism: Mechanism, values: Values) -> Floats:
        factual, link = self.world.factual, mechanism.link
        inputs = [_read(causes, values, source) for source in mechanism.inputs]
        estimates, recorded = [its[0] for its in inputs], factual.responses[name][causes.like]
        shift = responded(mechanism.draws if self.with_draws else mechanism.response, estimates)
        shift[0] -= recorded
        if self.with_draws:
            shift[1:] -= self._centre(name, mechanism)
            for at, its in ((at, its) for at, its in enumerate(inputs) if len(its) > 1):
                shift[1:] += slope_in(mechanism.response, estimates, at) * (its[1:] - its[0])
        if mechanism.max_lag and causes.tracks:
            tracks = causes.tracks(mechanism.max_lag)
            shift = tracks.ar_filter(mechanism.ar_coefficients, shift.T).T
            for lag, errors in enumerate(mechanism.ar_draws if self.with_draws else (), 1):
                earlier = np.nan_to_num(tracks.earlier(shift[0], lag))
                shift[1:] += np.outer(errors, tracks.ar_filter(mechanism.ar_coefficients, earlier))
        before = factual.linear_predictors[name][causes.like]
        predictor = before + shift[0]
        shift[0] = link.mean(predictor)
        if name in self.settled:
            shift[0] += causes.values[name] - link.mean(before)
        if self.with_draws:
            shift[1:] *= link.slope_in_draws(predictor, shift[1:])
            shift[1:] += shift[0]
        return shift

    def _centre(self, name: str, mechanism: Mechanism) -> Floats:
        """[draw, 1]: the draws' mean over the table, which the intercept would take up."""
        if name not in self._centres:
            rows, values = evenly(self.world.history, CENTRED_ROWS), self.world.factual.values
            drawn = responded(mechanism.draws, [values[its][rows] for its in mechanism.inputs])
            self._centres[name] = drawn[1:].mean(axis=1, keepdims=True)
        return self._centres[name]


def responded(response: Response, inputs: Sequence[Floats]) -> Floats:
    """[width, rows], from inputs that are each [rows]."""
    stacked = np.array(inputs)
    found = np.empty((len(response.single), stacked.shape[1]))
    size = max(BLOCK_CELLS // (response.basis.size + len(response.left)), 256)
    for start in range(0, stacked.shape[1], size):
        found[:, start : start + size] = response(stacked[:, start : start + size]).T
    return found


def slope_in(response: Response, inputs: Sequence[Floats], at: int) -> Floats:
    """[rows]: the response's derivative in one of its inputs."""
    step = STEP * response.basis.axes.spread[at]
    high, low = (
        responded(response, [*inputs[:at], inputs[at] + move, *inputs[at + 1 :]])[0]
        for move in (step, -step)
    )
    return np.asarray((high - low) / (2 * step))


def _read(causes: Causes, values: Values, name: str) -> Floats:
    return values[name] if name in values else causes.values[name][None]


def _in_draws(deviations: Floats) -> Floats:
    return np.vstack([deviations[:1], deviations[:1] + deviations[1:]])
