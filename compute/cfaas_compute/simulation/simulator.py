"""Figures over simulated rows, with their deviations in each draw of the coefficients."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import DRAWS, GOLDEN, Floats, Ints
from cfaas_compute.effects.grouping import Grouping
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.interventions import Scenario
from cfaas_compute.scm.resident import DeviceTable
from cfaas_compute.simulation import lives
from cfaas_compute.simulation.draws import Draws
from cfaas_compute.simulation.forcing import Forcing
from cfaas_compute.simulation.future import Future
from cfaas_compute.simulation.rollout import Rollout
from cfaas_compute.simulation.rows import FEW_ROWS, SimulatedRows
from cfaas_compute.simulation.statistics import Statistic
from cfaas_compute.simulation.stochastic import Durations, Lives

SAMPLED_ROWS = 4096
FEWEST_IN_A_STRATUM = 16
EXTREME_ROWS = 256
"""Those nearest to a peak are all in the sample, as they alone decide it."""
MOST_STRETCH = 3.0
"""A sample needs larger deviations for enough of its rows to cross a limit. Larger still would no
longer be linear."""


class Outcomes(NamedTuple):
    """Values and weights [path or 1, rows], for the simulated rows at `places`."""

    values: Floats
    weights: Floats
    places: Ints


class Figures(NamedTuple):
    """A statistic for each group: on each path, and its deviation in each draw."""

    paths: Floats
    deviations: Floats


@dataclass(eq=False)
class Simulator:
    """`table` carries out actions, and is not needed for a scenario that has none."""

    rows: SimulatedRows
    table: DeviceTable | None
    by_entity: bool = False
    """Whether an entity's rows depend on each other, so that a sample must take them together."""
    weight: str | None = None
    should_stop: Stop = bool
    _rollouts: dict[tuple[Scenario, float], Rollout] = field(default_factory=dict)

    def rollout(self, scenario: Scenario, stretch: float = 0.0) -> Rollout:
        if (scenario, stretch) not in self._rollouts:
            forcing = Forcing()
            if self.table:
                forcing = Forcing.of(self.table, scenario, self.rows, with_draws=bool(stretch))
            draws = Draws(self.rows.paths, stretch)
            found = Rollout(self.rows, self._future, forcing, draws, self.should_stop)
            self._rollouts[scenario, stretch] = found
        return self._rollouts[scenario, stretch]

    def forget(self) -> None:
        self._rollouts.clear()

    @cached_property
    def _future(self) -> Future:
        return Future(self.rows)

    def presence(self, rollout: Rollout) -> Floats:
        """[path or 1, rows]: how much each row counts. After an entity's end, that is nothing."""
        rows, lifetime = self.rows, self.rows.world.lifetime
        if not (isinstance(lifetime, Lives) and rows.is_of_lives):
            return rows.weights[None]
        ends = rollout.values(lifetime.outcome) == lifetime.level
        return np.asarray(rows.weights * lives.is_present(rows, ends))

    def outcomes(self, rollout: Rollout, name: str) -> Outcomes:
        """With `within`, an entity's rows are summed, and stand at its first."""
        rows, values, weights = self.rows, rollout.values(name), self.presence(rollout)
        places: Ints = np.arange(len(rows))
        if rows.within and isinstance(lifetime := rows.world.lifetime, Lives):
            places, is_end = lives.starts(rows), name == lifetime.outcome
            values = (values == lifetime.level) * 1.0 if is_end else values
            values = np.add.reduceat(np.where(weights > 0, values, 0), places, axis=1)
            values = values if lifetime.level or not is_end else 1 - values
            weights = rows.weights[None, places]
        if self.weight:
            weights = weights * rollout.values(self.weight)[:, places]
        return Outcomes(values, weights, places)

    def lifetimes(self, rollout: Rollout) -> Outcomes:
        """How long each entity lasts. It is infinite for one that outlasts the simulated rows."""
        rows, lifetime = self.rows, self.rows.world.lifetime
        places: Ints = np.arange(len(rows))
        if not isinstance(lifetime, Lives):
            life = rollout.lasted.life
        else:
            places = lives.starts(rows)
            age = rows.step - np.repeat(rows.step[places], np.diff(places, append=len(rows))) + 1
            ends = rollout.values(lifetime.outcome) == lifetime.level
            life = np.minimum.reduceat(np.where(ends, age, np.inf), places, axis=1)
        weights = rollout.values(self.weight) if self.weight else rows.weights[None]
        return Outcomes(life, weights[:, places], places)

    def codes(self, by: Grouping) -> Ints:
        rows = self.rows
        if rows.within or rows.ahead or not rows.is_added.any():
            return by.codes(rows.owner).clip(0, by.size - 1)
        keys = tuple(
            replace(
                key,
                values=lives.read(rows, key.key, key.values),
                missing=key.missing
                and replace(key.missing, values=key.missing.values[rows.source]),
            )
            for key in by.keys
        )
        return Grouping(keys, by.size).codes(np.arange(len(rows))).clip(0, by.size - 1)

    def on_paths(
        self,
        scenario: Scenario,
        name: str,
        how: Statistic,
        codes: Ints,
        groups: int,
        stretch: float = 0.0,
    ) -> Floats:
        """[group, path or 1]. `codes` are those of all the simulated rows."""
        values, weights, places = self.outcomes(self.rollout(scenario, stretch), name)
        return how(values, weights, codes[places], groups)

    def figures(
        self, arms: tuple[Scenario, Scenario], wanted: Mapping[str, Statistic], by: Grouping
    ) -> list[dict[str, Figures]]:
        """For each arm. The draws are run on a sample, with the same noise as its own estimate."""
        codes, found = self.codes(by), []
        sample, at, stretch = self._sample(arms, wanted, codes)
        for arm in arms:
            figures = {}
            for name, how in wanted.items():
                plain, drawn = (
                    sample.on_paths(arm, name, how, codes[at], by.size, its) for its in (0, stretch)
                )
                gaps = np.broadcast_to(drawn - plain, (by.size, max(sample.rows.paths, DRAWS)))
                deviations = gaps.reshape(by.size, -1, DRAWS).mean(axis=1) / stretch
                figures[name] = Figures(self.on_paths(arm, name, how, codes, by.size), deviations)
            found.append(figures)
        return found

    def _sample(
        self, arms: tuple[Scenario, Scenario], wanted: Mapping[str, Statistic], codes: Ints
    ) -> tuple["Simulator", Ints, float]:
        """Stratified by group, and by whether the arms touch a row. It has paths for every draw."""
        rows = self.rows
        # A row of durations stands for a row in each of its periods.
        depth = 4 if isinstance(rows.world.lifetime, Durations) else 1
        if len(rows) * depth <= FEW_ROWS:
            return self, np.arange(len(rows)), np.sqrt(DRAWS)
        kinds = 1 * np.logical_or(*(self.rollout(arm).forcing.touched(rows) for arm in arms))
        for name, how in wanted.items():
            for arm in arms if how.kind == "quantile" and how.level in (0, 1) else ():
                values, _, places = self.outcomes(self.rollout(arm), name)
                order = np.argsort(np.nan_to_num((1 - 2 * how.level) * values.mean(axis=0)))
                kinds[places[order[:EXTREME_ROWS]]] = 2
        units = np.unique(rows.unit, return_inverse=True)[1] if self.by_entity else None
        units = np.arange(len(rows)) if units is None else units
        strata = np.zeros(units.max() + 1, int)
        np.maximum.at(strata, units, kinds * (codes.max() + 1) + codes)
        kinds, sizes = strata // (codes.max() + 1), np.bincount(strata)[strata]
        rows_of_kind = np.bincount(kinds[units], minlength=3)[kinds]
        wished = (
            np.array([1 / 4, 1 + self.by_entity, np.inf])[kinds]
            * SAMPLED_ROWS
            / depth
            / rows_of_kind
        )
        chances = np.minimum(np.maximum(wished, FEWEST_IN_A_STRATUM / sizes), 1)
        draws = np.empty(len(strata))
        draws[np.argsort(strata, kind="stable")] = np.arange(len(strata)) * GOLDEN % 1
        at = np.flatnonzero((draws < chances)[units])
        sample = replace(rows.take(at, 1 / chances[units[at]]), least_paths=DRAWS)
        stretch = min(chances[kinds == 1].min(initial=1) ** -0.5, MOST_STRETCH) * np.sqrt(DRAWS)
        return replace(self, rows=sample, _rollouts={}), at, stretch
