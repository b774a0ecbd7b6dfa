"""Questions whose answers depend on more than means, by simulation.

It gives the estimator's own kind of totals, so the rest of an answer is made in one way.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from cfaas.engine.answer.ahead import WHOLE, ForecastEstimator
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas_compute.arrays import DRAWS, Floats, Ints
from cfaas_compute.effects.contrast import Contrast
from cfaas_compute.effects.estimate import EffectEstimator, Measurement, Route, Totals
from cfaas_compute.effects.grouping import Grouping
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.interventions import Scenario
from cfaas_compute.simulation.simulator import Figures, Simulator
from cfaas_compute.simulation.statistics import Statistic


def estimator_for(
    plan: ResolvedQuestion,
    scenarios: Sequence[Scenario],
    should_stop: Stop = bool,
    contrast: Contrast | None = None,
) -> EffectEstimator:
    if plan.is_simulated:
        return SimulatedEstimator(plan, contrast or plan.contrast, scenarios, should_stop)
    if plan.is_forecast:
        return ForecastEstimator(plan, contrast or plan.contrast, scenarios, should_stop)
    return EffectEstimator(contrast or plan.contrast, scenarios, should_stop)


class SimulatedEstimator(EffectEstimator):
    """It has one route. The kernels still give the sample by which warnings are judged."""

    def __init__(
        self,
        plan: ResolvedQuestion,
        contrast: Contrast,
        scenarios: Sequence[Scenario],
        should_stop: Stop,
    ) -> None:
        super().__init__(contrast, scenarios, should_stop)
        self._plan, self._scenarios, self._should_stop = plan, scenarios, should_stop

    @cached_property
    def simulator(self) -> Simulator:
        self._plan.simulator.should_stop = self._should_stop
        return self._plan.simulator

    def measure(self, route: Route) -> list[Measurement]:
        each = self.by_group(route, WHOLE)[1]
        return list(map(Measurement, each, [{}] * len(each), self.uncertainty.clipped()))

    def by_group(self, route: Route, by: Grouping) -> tuple[Ints, list[dict[str, Totals]]]:
        counts = np.bincount(by.codes(self._plan.measured.indices), minlength=by.size)
        codes, wanted = np.flatnonzero(counts), self._plan.aggregation.statistics
        each = [self.totals(one, wanted, by, counts) for one in self._scenarios]
        return codes, [{name: _of_groups(its, codes) for name, its in one.items()} for one in each]

    def point(self, route: Route) -> dict[str, Totals]:
        arms, found = (self.contrast.baseline, self._scenarios[0]), {}
        codes, rows = self.simulator.codes(WHOLE), np.array([float(self._plan.measured.count)])
        for name, how in self._plan.aggregation.statistics.items():
            scale = rows if how.kind == "mean" else 1
            means = (self.simulator.on_paths(arm, name, how, codes, 1).mean() for arm in arms)
            found[name] = Totals(rows, 0 * rows, *(scale * np.array([[its]]) for its in means))
        return found

    def totals(
        self, scenario: Scenario, wanted: dict[str, Statistic], by: Grouping, counts: Ints
    ) -> dict[str, Totals]:
        """Their draws are those of the coefficients, and then those of the noise.

        What a past row's noise was is unknown, and so is in the interval. A forecast's delta is an
        expected one, so there the paths add only the error of their own mean.
        """
        arms = self.simulator.figures((self.contrast.baseline, scenario), wanted, by)
        paths = self.simulator.rows.paths
        share = paths**-0.5 if self._plan.looks_ahead else 1.0
        found = {}
        for name, how in wanted.items():
            scale = counts[:, None] if how.kind == "mean" else 1
            before, after = (scale * _drawn(arm[name], paths, share) for arm in arms)
            found[name] = Totals(counts * 1.0, np.zeros(by.size), before, after)
        return found


def _drawn(figures: Figures, paths: int, share: float) -> Floats:
    """[group, 1 + 2 · draw]."""
    mean, used = figures.paths.mean(axis=1, keepdims=True), min(paths, DRAWS)
    noise = np.zeros((len(mean), DRAWS))
    noise[:, :used] = (figures.paths[:, :used] - mean) * share / np.sqrt(used - 1)
    return np.asarray(mean + np.hstack([0 * mean, figures.deviations, noise]))


def _of_groups(totals: Totals, codes: Ints) -> Totals:
    parts = ("rows", "recorded", "before", "after")
    return replace(totals, **{part: getattr(totals, part)[codes] for part in parts})
