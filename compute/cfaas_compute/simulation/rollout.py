"""Prediction on paths. A recorded row keeps its rank in the noise, and any other draws one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.equations import CUSHION
from cfaas_compute.scm.formula import evaluate
from cfaas_compute.scm.model import DistributedLag, Formula, Mechanism, Spillover
from cfaas_compute.scm.noise import Coefficients, Distribution, Noise
from cfaas_compute.simulation import lives
from cfaas_compute.simulation.draws import Draws
from cfaas_compute.simulation.durations import Lasted, lasted
from cfaas_compute.simulation.forcing import Forcing
from cfaas_compute.simulation.future import Future
from cfaas_compute.simulation.rows import SimulatedRows
from cfaas_compute.simulation.stochastic import Durations, Lives

BLOCK_CELLS = 16_384
"""Few enough for a block's arrays to stay in the CPU's cache."""


@dataclass(eq=False)
class Rollout:
    """Values are [path, rows], or [1, rows] where all paths agree."""

    rows: SimulatedRows
    future: Future
    forcing: Forcing
    draws: Draws
    should_stop: Stop = bool
    _found: dict[str, Floats] = field(default_factory=dict)

    def values(self, name: str) -> Floats:
        if name not in self._found:
            if self.should_stop():
                raise TimeoutError
            self._found[name] = self._value(name)
        return self._found[name]

    def _value(self, name: str) -> Floats:
        world, forced = self.rows.world, self.forcing.forced.get(name)
        node, lifetime = world.model.nodes.get(name), world.lifetime
        if node is None:
            return self._root(name)
        if isinstance(lifetime, Durations) and name in (lifetime.outcome, lifetime.duration):
            natural = self.lasted.ends if name == lifetime.outcome else self.lasted.observed
        elif isinstance(node, DistributedLag):
            natural = self._carried(name, node)
        elif isinstance(node, Spillover):
            natural = self.rows.recorded(name)
            natural = natural + self._added(name) if name in self.forcing.shifts else natural
        elif isinstance(node, Formula):
            natural = self._formula(name, node)
        else:
            natural = self._learned(name, node)
        return natural if forced is None else np.where(forced.acted, forced.values, natural)

    def _root(self, name: str) -> Floats:
        rows, forced = self.rows, self.forcing.forced.get(name)
        recorded, lifetime = rows.recorded(name), rows.world.lifetime
        values = recorded if forced is None else np.where(forced.acted, forced.values, recorded)
        if isinstance(lifetime, Lives) and name in lifetime.clocks:
            # Beyond the longest life on record, the hazard stays as it was there.
            column = rows.world.factual.values[name]
            later = np.minimum(lives.read(rows, name, column), column.max())
            return np.asarray(values + later - recorded)
        if (course := self.future.course(name)) is None:
            return values
        domain, places = rows.world.model.domains[name], self.future.places
        moves = np.zeros((len(course), len(rows)))
        moves[:, places] = course - recorded[:, places]
        if forced is not None:
            moves *= ~(forced.acted if domain.levels else forced.settled)
        return np.where(moves == 0, values, (values + moves).clip(domain.low, domain.high))

    def _carried(self, name: str, node: DistributedLag) -> Floats:
        after, before = self.values(node.source), self.rows.recorded(node.source)
        if after is before:
            return self.rows.recorded(name)
        if node.level is not None:
            after, before = (after == node.level) * 1.0, (before == node.level) * 1.0
        moves = self.rows.tracks(node.max_lag).convolve(node.weights, (after - before).T).T
        return self.rows.recorded(name) + moves

    def _formula(self, name: str, node: Formula) -> Floats:
        inputs = {source: self.values(source) for source in node.inputs}
        if all(values is self.rows.recorded(source) for source, values in inputs.items()):
            return self.rows.recorded(name)
        domain = self.rows.world.model.domains[name]
        with np.errstate(all="ignore"):
            return np.asarray(evaluate(node.expression, inputs, np).clip(domain.low, domain.high))

    def _learned(self, name: str, mechanism: Mechanism) -> Floats:
        rows, factual = self.rows, self.rows.world.factual
        shift, added = self._shift(name, mechanism), self._added(name)
        predictor = factual.linear_predictors[name][rows.source][None]
        before = mechanism.link.mean(predictor)
        if (gaps := self._gaps(name)).any():
            shift = shift + mechanism.link.score(before - gaps) - mechanism.link.score(before)
        if isinstance(its := rows.world.lifetime, Lives) and name == its.outcome:
            shift = shift + lives.calendar_moves(rows, its)
        if (noise := rows.world.noises.get(name)) is None:
            shift = shift + self._level_errors(name) * rows.is_unseen(name)
            return self._binary(name, before, mechanism.link.mean(predictor + shift) + added)
        after = mechanism.link.mean(predictor + shift)
        if mechanism.proportional:  # An event's effect grows with the mean, as in the kernels.
            above = before - mechanism.link.origin + CUSHION * mechanism.link.scale
            added = added * (1 + (after - before) / above)
        return self._number(name, noise, before, after, added)

    def _added(self, name: str) -> Floats:
        added = self.forcing.shifts.get(name, np.zeros((1, len(self.rows))))
        return self.draws.of(added) if len(added) > 1 else added

    def _gaps(self, name: str) -> Floats:
        """What a forecast holds for the spread of its inputs, which the paths now have."""
        rows, averaged = self.rows, self.rows.world.factual.averaged.get(name)
        found, ahead = np.zeros(len(rows)), rows.source - rows.world.history
        for root, gap in averaged.gaps.items() if averaged else ():
            if self.future.course(root) is not None:
                forced = self.forcing.forced.get(root)
                found += ((ahead >= 0) & ~forced.settled if forced else ahead >= 0) * gap[
                    ahead.clip(0)
                ]
        return found

    def _binary(self, name: str, before: Floats, after: Floats) -> Floats:
        """It is 1 where a uniform noise lies under its chance, as the record bounds that noise."""
        rows, recorded = self.rows, self.rows.recorded(name)
        if not (unseen := rows.is_unseen(name)).any() and (before == after).all():
            return recorded
        uniform = self._uniform(name, lambda at: np.sqrt(before * (1 - before))[0, at])
        bounded = np.where(recorded == 1, uniform * before, before + uniform * (1 - before))
        return (np.where(unseen, uniform, bounded) < after) * 1.0

    def _number(
        self, name: str, noise: Noise, before: Floats, after: Floats, added: Floats
    ) -> Floats:
        rows, recorded, unseen = self.rows, self.rows.recorded(name), self.rows.is_unseen(name)
        bounds = np.full(len(rows), np.nan)
        if len(noise.at_least):
            bounds = np.where(unseen, np.nan, noise.at_least.take(rows.source, mode="clip"))
        moved = self._moved(noise.features.reads) | (after != before).any(axis=0)
        parts: list[tuple[Ints, Floats]] = [
            (at, self._keeping_rank(name, noise, before, after, bounds[at], at) + added[:, at])
            for at in self._blocks(~unseen & (moved | ~np.isnan(bounds) | added.any(axis=0)))
        ]
        if unseen.any():
            parts += self._drawing(name, noise, before, after + added)
        if not parts:
            return recorded
        found = np.repeat(recorded, max(len(part) for _, part in parts), axis=0)
        for at, part in parts:
            found[:, at] = part
        if (mechanism := rows.world.model.mechanisms[name]).max_lag:
            # A change of noise is carried on as any other change is.
            fresh = (found - recorded - (after - before) - added) * (moved & ~unseen)
            tracks = rows.tracks(mechanism.max_lag)
            found += (tracks.ar_filter(mechanism.ar_coefficients, fresh.T).T - fresh) * ~unseen
        domain = rows.world.model.domains[name]
        found = np.rint(found) if noise.is_whole else found
        return found.clip(np.minimum(domain.low, recorded), np.maximum(domain.high, recorded))

    def _keeping_rank(
        self, name: str, noise: Noise, before: Floats, after: Floats, bounds: Floats, at: Ints
    ) -> Floats:
        """A value that was rounded, on the floor or capped has a range of ranks to draw from."""
        rows, is_capped = self.rows, ~np.isnan(bounds)
        values = recorded = rows.recorded(name)[:, at]
        was = self._given(noise, [rows.recorded(n) for n in noise.features.reads], before, at)
        now = self._given(noise, list(map(self.values, noise.features.reads)), after, at)
        is_floored = bool(noise.coefficients.floor.shape[1]) & (recorded <= noise.low)
        if not (noise.is_whole or is_capped.any() or is_floored.any()):
            return now.quantile(was.rank(values))
        uniform = rows.uniform(name)[:, at]
        values = values + (uniform - 0.5) if noise.is_whole else values
        ranks = was.rank(np.where(is_capped, bounds - noise.is_whole / 2, values))
        ranks = ranks + is_capped * np.log(uniform)
        if is_floored.any():
            ranks = np.where(is_floored, np.log1p(np.expm1(was.above) * uniform), ranks)
        return now.quantile(ranks)

    def _drawing(
        self, name: str, noise: Noise, before: Floats, after: Floats
    ) -> Iterator[tuple[Ints, Floats]]:
        rows, reads = self.rows, noise.features.reads
        grown = np.where(rows.lead > 0, np.sqrt(np.polyval(noise.growth[::-1], rows.lead)), 1)

        def deviations(at: Ints) -> Floats:
            inputs, estimate = [rows.recorded(n)[:, at] for n in reads], _first(noise.coefficients)
            usual = noise.given(inputs, before[:, at], rows.source[at], estimate)
            return np.asarray(grown[at] * usual.spread[0] * noise.deviation)

        uniform = self._uniform(name, deviations)
        for at in self._blocks(rows.is_unseen(name)):
            now = self._given(noise, list(map(self.values, reads)), after, at)
            yield (
                at,
                now._replace(spread=now.spread * grown[at]).quantile(np.log1p(-uniform[:, at])),
            )

    def _uniform(self, name: str, deviations: Callable[[Ints], Floats]) -> Floats:
        """[path, rows]. Future rows share a part, as past forecasts' errors did."""
        places, future = self.future.places, self.future

        def with_future() -> Floats:
            uniform, shared = (
                self.rows.uniform(name).copy(),
                future.shared(name, deviations(places)),
            )
            uniform[:, places] = future.uniform(name, shared, self.draws.errors(name))
            return uniform

        return (
            self.rows.keep((name, self.draws), with_future)
            if len(places)
            else self.rows.uniform(name)
        )

    def _given(
        self, noise: Noise, inputs: Sequence[Floats], mean: Floats, at: Ints
    ) -> Distribution:
        coefficients = Coefficients._make(map(self.draws.of, noise.coefficients))
        parts = [values[:, at] for values in inputs]
        return noise.given(parts, mean[:, at], self.rows.source[at], coefficients)

    def _shift(self, name: str, mechanism: Mechanism) -> Floats:
        """Of the linear predictor, with what its own lags carry on."""
        rows, at = self.rows, np.flatnonzero(self._moved(mechanism.inputs))
        if not len(at):
            return np.zeros((1, len(rows)))
        after, before = (
            self.draws.response(mechanism, [read(source)[:, at] for source in mechanism.inputs])
            for read in (self.values, rows.recorded)
        )
        shift = np.zeros((max(len(after), len(before)), len(rows)))
        shift[:, at] = after - before
        if not mechanism.max_lag:
            return shift
        return self.draws.carried(mechanism, shift, rows.tracks(mechanism.max_lag))

    @cached_property
    def lasted(self) -> Lasted:
        rows, lifetime = self.rows, self.rows.world.lifetime
        assert isinstance(lifetime, Durations)
        name, factual, periods = lifetime.outcome, rows.world.factual, len(lifetime.edges) - 1
        mechanism = factual.model.mechanisms[name]
        rest = factual.linear_predictors[name][rows.source] - factual.responses[name][rows.source]

        def log_odds(inputs: Mapping[str, Floats]) -> Floats:
            tiled = {source: np.tile(its, periods) for source, its in inputs.items()}
            tiled[lifetime.period] = np.arange(periods * 1.0).repeat(len(rows))[None]
            found = self.draws.response(mechanism, [tiled[source] for source in mechanism.inputs])
            found = found + self._level_errors(name)
            return np.asarray(found.reshape(len(found), periods, -1) + rest)

        recorded = {source: rows.recorded(source) for source in mechanism.inputs}
        before = after = rows.keep((name, "log odds", self.draws), lambda: log_odds(recorded))
        if self._moved(mechanism.inputs).any():
            after = log_odds({source: self.values(source) for source in mechanism.inputs})
        return lasted(rows, lifetime, before, after)

    def _level_errors(self, name: str) -> Floats:
        """Of a binary's log odds. Draws hold no intercept, whose variance is 1 / Σ p (1 - p)."""
        values = self.rows.world.factual.values[name][: self.rows.world.history]
        events = max(float(min(values.sum(), (1 - values).sum())), 1.0)
        return np.asarray(self.draws.errors(name) / np.sqrt(events))

    def _moved(self, names: Sequence[str]) -> Flags:
        moved = np.zeros(len(self.rows), bool)
        for name in names:
            if (values := self.values(name)) is not (recorded := self.rows.recorded(name)):
                moved |= (values != recorded).any(axis=0)
        return moved

    def _blocks(self, flags: Flags) -> Iterator[Ints]:
        places, size = np.flatnonzero(flags), BLOCK_CELLS // self.rows.paths
        for start in range(0, len(places), size):
            if self.should_stop():
                raise TimeoutError
            yield places[start : start + size]


def _first(coefficients: Coefficients) -> Coefficients:
    return Coefficients._make(part[:1] for part in coefficients)
