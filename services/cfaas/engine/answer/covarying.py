"""Totals of formulas on future rows, where their inputs move together until a question sets them.

A week of low prices sells more, so expected revenue is not the mean price times the mean units.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.effects.contrast import Contrast
from cfaas_compute.effects.estimate import EffectEstimator, Measurement, Route, Totals
from cfaas_compute.effects.grouping import Grouping
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.interventions import PerRow, Scenario

WHOLE = Grouping((), 1)


class CovaryingEstimator(EffectEstimator):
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
        self._scenarios = scenarios
        self._ahead = contrast.measured.indices[contrast.measured.indices >= self._past]

    def measure(self, route: Route) -> list[Measurement]:
        each = zip(super().measure(route), self._scenarios, strict=True)
        return [replace(one, totals=self._with_gaps(one.totals, arm)) for one, arm in each]

    def by_group(self, route: Route, by: Grouping) -> tuple[Ints, list[dict[str, Totals]]]:
        codes, found = super().by_group(route, by)
        each = zip(found, self._scenarios, strict=True)
        return codes, [self._with_gaps(totals, arm, by, codes) for totals, arm in each]

    def point(self, route: Route) -> dict[str, Totals]:
        return self._with_gaps(super().point(route), self._scenarios[0])

    def _with_gaps(
        self,
        totals: dict[str, Totals],
        scenario: Scenario,
        by: Grouping = WHOLE,
        codes: Ints | None = None,
    ) -> dict[str, Totals]:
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
