"""Totals on future rows, which differ from those of history in two ways.

A formula's inputs move together until a question sets them. A week of low prices sells more, so
expected revenue is not the mean price times the mean units.

The outcome's level is itself a forecast, and an effect that grows with it shares its error.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from cfaas.engine.answer.forecasts import MOST_FORECAST_INTERVALS, half_width_of_sum
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas_compute.arrays import Flags, Floats, Ints, evenly
from cfaas_compute.device import fetch
from cfaas_compute.effects.arms import ARMS, Arm
from cfaas_compute.effects.contrast import Contrast
from cfaas_compute.effects.estimate import EffectEstimator, Measurement, Route, Totals
from cfaas_compute.effects.grouping import Grouping
from cfaas_compute.effects.levels import (
    LevelErrors,
    is_ratio,
    learned_inputs,
    level_slope,
    slope_of,
)
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.interventions import PerRow, Scenario

WHOLE = Grouping((), 1)

Values = Callable[[Arm, str], Floats]
"""[scenario, rows] of a variable in an arm."""


class ForecastEstimator(EffectEstimator):
    def __init__(
        self,
        plan: ResolvedQuestion,
        contrast: Contrast,
        scenarios: Sequence[Scenario],
        should_stop: Stop,
    ) -> None:
        super().__init__(contrast, scenarios, should_stop)
        assert plan.fitted.forecast is not None
        self._gaps, self._past = plan.fitted.forecast.formula_gaps, plan.fitted.frame.rows
        self._plan, self._scenarios, self._model = plan, scenarios, plan.fitted.model
        self._ahead = contrast.measured.indices[contrast.measured.indices >= self._past]
        is_needed = len(self._ahead) and contrast.is_compared
        self._learned = sorted(learned_inputs(self._model, contrast.names)) if is_needed else []

    def measure(self, route: Route) -> list[Measurement]:
        found = super().measure(route)
        each = list(map(self._with_gaps, (one.totals for one in found), self._scenarios))
        if self._learned:
            each = [self._whole_errors.added_to(its, at) for at, its in enumerate(each)]
        return [replace(one, totals=its) for one, its in zip(found, each, strict=True)]

    def by_group(self, route: Route, by: Grouping) -> tuple[Ints, list[dict[str, Totals]]]:
        codes, found = super().by_group(route, by)
        each = list(map(partial(self._with_gaps, by=by, codes=codes), found, self._scenarios))
        if levels := self.level_errors(
            route, codes.searchsorted(by.codes(self._ahead)), len(codes)
        ):
            each = [levels.added_to(its, at) for at, its in enumerate(each)]
        return codes, each

    def point(self, route: Route) -> dict[str, Totals]:
        return self._with_gaps(super().point(route), self._scenarios[0])

    def level_errors(self, route: Route, group: Ints, groups: int) -> LevelErrors | None:
        """`group` is that of each measured future row."""
        if not self._learned:
            return None
        slopes = self._slopes(partial(self._row_values, route), group, 1.0, groups)
        return self._errors(slopes, group, groups)

    @cached_property
    def _whole_errors(self) -> LevelErrors:
        """From the sample, so that every route gets one interval."""
        sampled, recorded = self._sampled, self._plan.fitted.factual.values
        rows, weights = sampled.sample.rows, sampled.sample.weights
        kept = (rows >= self._past) & (weights > 0)

        def values(arm: Arm, name: str) -> Floats:
            return (recorded[name][rows] + sampled.moves(name, arm, sampled.exact))[:, kept]

        slopes = self._slopes(values, np.zeros(kept.sum(), int), weights[kept], 1)
        return self._errors(slopes, np.zeros(len(self._ahead), int), 1)

    def _row_values(self, route: Route, arm: Arm, name: str) -> Floats:
        batch = self.contrast.batch
        if changed := self._arms.changed(batch, arm, self.shifter(route), name):
            return fetch(changed.value)[:, self._ahead - batch.start].astype(float)
        return self._plan.fitted.factual.values[name][None, self._ahead]

    def _slopes(
        self, values: Values, place: Ints, weights: Floats | float, groups: int
    ) -> dict[str, Floats]:
        """For each name [scenario, arm, group, outcome]: d sum / dη of that learned outcome."""
        values, shape = cache(values), (self.contrast.scenarios, len(place))
        sums = np.zeros((len(self.contrast.names), shape[0], len(ARMS), groups, len(self._learned)))
        for number, arm, at in np.ndindex(len(sums), len(ARMS), len(self._learned)):
            name, learned = self.contrast.names[number], self._learned[at]
            actions = self._arms.scenarios[arm][0].actions
            if not any(one.name == learned and one.settles for one in actions):
                slopes = slope_of(self._model, name, learned, partial(values, ARMS[arm]))
                for its, row in zip(sums[number], np.broadcast_to(slopes, shape), strict=True):
                    its[arm, :, at] = np.bincount(place, row * weights, groups)
        return dict(zip(self.contrast.names, sums, strict=True))

    def _errors(self, slopes: dict[str, Floats], place: Ints, groups: int) -> LevelErrors:
        """The `slopes` times the δ [group, outcome] that reaches the end of a sum's interval.

        Where groups are too many to work out one by one, they get the typical δ of some.
        """
        order, counts = np.argsort(place, kind="stable"), np.bincount(place, minlength=groups)
        members, ahead = np.split(self._ahead[order], counts.cumsum()), np.flatnonzero(counts)
        tried = ahead[evenly(len(ahead), MOST_FORECAST_INTERVALS)]
        shifts = np.zeros((groups, len(self._learned)))
        for its, name in zip(shifts.T, self._learned, strict=True):
            values = self._plan.fitted.factual.values[name]
            for group in tried:
                rows = members[group]
                if slope := level_slope(self._model, name, values[rows]).sum():
                    its[group] = (
                        half_width_of_sum(self._plan, name, rows, values[rows].sum()) / slope
                    )
            its[np.setdiff1d(ahead, tried)] = np.median(its[tried])
        shares = shifts * [is_ratio(self._model, name) for name in self._learned]
        return LevelErrors({name: its * shifts for name, its in slopes.items()}, shares)

    def _with_gaps(
        self,
        totals: dict[str, Totals],
        scenario: Scenario,
        by: Grouping = WHOLE,
        codes: Ints | None = None,
    ) -> dict[str, Totals]:
        if self._gaps.keys().isdisjoint(totals):
            return totals

        def summed(name: str, arm: Scenario) -> Floats:
            gaps = np.zeros(len(self._ahead))
            for root, its in self._gaps.get(name, {}).items():
                gaps += its[self._ahead - self._past] * ~self._settled(arm, root)
            sums = np.bincount(by.codes(self._ahead), gaps, by.size)
            return np.asarray(sums if codes is None else sums[codes], float)[:, None]

        return {
            name: replace(
                its,
                before=its.before + summed(name, self.contrast.baseline),
                after=its.after + summed(name, scenario),
            )
            for name, its in totals.items()
        }

    def _settled(self, arm: Scenario, name: str) -> Flags:
        """The measured future rows on which the arm gives the variable a value."""
        found, ahead = np.zeros(len(self._ahead), bool), self._ahead
        for action in (one for one in arm.actions if one.name == name and one.settles):
            acted, amount = np.isin(ahead, action.on.indices), action.amount
            if isinstance(amount, PerRow):
                acted &= ~np.isnan(amount.values[ahead])
            elif isinstance(amount, np.ndarray) and amount.ndim == 2:
                acted &= ~np.isnan(amount.ravel()[ahead - self._past])
            found |= acted
        return found
