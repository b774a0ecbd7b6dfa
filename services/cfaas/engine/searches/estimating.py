"""The figures of a grid's combinations, as one table."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cfaas.engine.answer.aggregation import Estimates
from cfaas.engine.answer.estimate import (
    EXACT_DRAW_ROWS,
    INSISTED_TOLERANCE,
    JUDGED_ROWS,
    TOLERANCE,
    summed,
)
from cfaas.engine.answer.report import half_widths
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.searches.grid import Grid
from cfaas.engine.searches.varying import Stop, exactly
from cfaas_compute.arrays import DRAWS, Floats, Ints
from cfaas_compute.scm.counterfactual import Shifter
from cfaas_compute.searches.batch import Batch
from cfaas_compute.searches.surface import Ruler, doubts, knots_of, spread
from cfaas_compute.searches.totalling import Totaller

PROBES = 5
SUMMED_ROWS = 4000
SPLINE_TOLERANCE = TOLERANCE / 5

# The table's columns. After the draws comes one for each outcome, which is 1 if it was clipped.
BASELINE, DELTA, ERROR, SOURCE = range(4)
DEVIATIONS = slice(4, 4 + DRAWS)
CLIPPED = slice(4 + DRAWS, None)
# The sources of a row, from the cheapest to the surest.
SPLINES, SUMS, SERIES, EXACT = range(4)


def estimates_in(table: Floats) -> Estimates:
    return Estimates(table[:, BASELINE], table[:, DELTA], table[:, DEVIATIONS])


def relative(plan: ResolvedQuestion, table: Floats, errors: Floats) -> Floats:
    """As shares of the larger of each delta and half its interval. NaN where there is no delta."""
    size = np.maximum(np.abs(table[:, DELTA]), half_widths(plan, estimates_in(table)))
    return np.asarray(np.minimum(errors, size + 1e-300) / (size + 1e-300))


@dataclass(frozen=True, eq=False)
class GridEstimator:
    grid: Grid
    should_stop: Stop

    def table(self) -> Floats:
        everywhere, rulers = np.arange(self.grid.size), self.grid.smooth_rulers
        return self._sharpened(self._rough(everywhere) if rulers is None else self._spread(rulers))

    def _spread(self, rulers: list[Ruler]) -> Floats:
        """Knots are added while that is cheaper than working out the doubtful combinations."""
        plan, known = self.grid.moved, np.zeros(self.grid.size, bool)
        worked = np.zeros((self.grid.size, CLIPPED.start + len(self._outcomes)))
        while True:
            knots = knots_of(rulers)
            if len(new := knots[~known[knots]]):
                worked[new], known[new] = self._rough(new), True
            table = np.where(known[:, None], worked, spread(rulers, worked[knots]))
            table[~known, SOURCE], table[:, BASELINE] = SPLINES, worked[knots[0], BASELINE]
            along = np.array(list(doubts(rulers, worked[knots, DELTA]))) * ~known
            table[:, ERROR] = np.abs(table[:, ERROR]) + along.sum(axis=0)
            sure = relative(plan, table, along.sum(axis=0)) <= SPLINE_TOLERANCE
            sure &= relative(plan, table, table[:, ERROR]) <= self._tolerance
            doubtful = np.flatnonzero(~sure & ~known)
            worst = int(along[:, doubtful].sum(axis=1).argmax())
            finer = [r.finer() if axis == worst else r for axis, r in enumerate(rulers)]
            if not 0 < len(knots_of(finer)) - len(knots) < len(doubtful):
                break
            rulers = finer
        if len(doubtful):
            table[doubtful] = self._rough(doubtful)
        return table

    def _rough(self, places: Ints) -> Floats:
        """By the cheapest means that can answer at all."""
        plan = self.grid.moved
        covered = all(plan.fitted.jacobians.covers(n, plan.changed) for n in plan.aggregation.names)
        if plan.question.method == "exact" or not covered:
            return self._tabled(EXACT, places)
        table = self._summed(places)
        if (unserved := np.isnan(table[:, ERROR])).any():
            table[unserved] = self._tabled(SERIES, places[unserved])
        return table

    def _sharpened(self, table: Floats) -> Floats:
        """With costlier means where the error is too large, as where two effects cancel."""
        for source, tolerance in ((SERIES, TOLERANCE), (EXACT, self._tolerance)):
            loose = relative(self.grid.moved, table, table[:, ERROR]) > tolerance
            places = np.flatnonzero(
                loose & (table[:, SOURCE] > SPLINES) & (table[:, SOURCE] < source)
            )
            if len(places):
                table[places] = self._tabled(source, places)
        return table

    def _summed(self, places: Ints) -> Floats:
        """From block sums, on a table large enough to gain by it. NaN where they cannot answer."""
        plan, table = (
            self.grid.plan,
            np.full((len(places), CLIPPED.start + len(self._outcomes)), np.nan),
        )
        if self.grid.moved.rows < SUMMED_ROWS or not self.grid.moved.presummed:
            return table
        sums, fixed = plan.fitted.sums[plan.outcome], plan.arms[1].actions
        for row, member in zip(table, self.grid.members(places), strict=True):
            changes = [action for option in member for action in option]
            if sums.serves([*fixed, *changes], plan.chosen.span):
                found, error = summed(plan, changes)
                row[: DEVIATIONS.start] = found.baseline[0], found.delta[0], error, SUMS
                row[DEVIATIONS], row[CLIPPED] = found.deviations[0], 0
        return table

    def _tabled(self, source: int, places: Ints) -> Floats:
        aggregation, exact = self.grid.plan.aggregation, source == EXACT
        totaller = self._exact if exact else self._jacobian
        tally, none = totaller.tally(self.grid.members(places)), np.zeros(len(places))
        found, error = aggregation.estimates(tally.totals), none
        for name in () if exact else aggregation.names:
            sums = tally.totals[name]
            off = {name: replace(sums, after=sums.after + tally.errors[name][:, None])}
            error = error + np.abs(aggregation.estimates(tally.totals | off).delta - found.delta)
        clipped = (tally.clipped.get(name, none) for name in self._outcomes)
        columns = [found.baseline, found.delta, error, none + source, found.deviations, *clipped]
        return np.column_stack(columns)

    @property
    def _tolerance(self) -> float:
        return INSISTED_TOLERANCE if self.grid.plan.question.method == "jacobian" else TOLERANCE

    @cached_property
    def _outcomes(self) -> list[str]:
        return self.grid.plan.fitted.spec.named("outcome")

    @cached_property
    def _jacobian(self) -> Totaller:
        return self._totaller(self.grid.plan.fitted.jacobians, JUDGED_ROWS)

    @cached_property
    def _exact(self) -> Totaller:
        return self._totaller(exactly(self.grid.plan, self.should_stop), EXACT_DRAW_ROWS)

    def _totaller(self, shifter: Shifter, sampled_rows: int) -> Totaller:
        grid, plan = self.grid, self.grid.plan
        ends = np.linspace(0, grid.size - 1, PROBES).astype(int)
        return Totaller(
            Batch(plan.fitted.factual, plan.arms[1], self.should_stop),
            plan.arms[0],
            plan.aggregation.names,
            plan.measured.indices,
            shifter,
            replace(exactly(plan, self.should_stop), with_draws=True),
            sampled_rows,
            grid.members(np.unique(ends)),
        )
