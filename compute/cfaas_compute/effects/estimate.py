"""The one estimator, behind questions, sweeps and searches.

An effect is the sum, over some rows, of each one's counterfactual less its value. The routes
differ only in how they reach that sum. Its interval is the same on all of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.effects.arms import ARMS, Arms
from cfaas_compute.effects.contrast import Contrast
from cfaas_compute.effects.grouping import Grouping, sum_rows
from cfaas_compute.effects.uncertainty import (
    SampledUncertainty,
    StoredUncertainty,
    Uncertainty,
    flagged,
)
from cfaas_compute.scm.counterfactual import Shifter, Stop
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.interventions import Scenario
from cfaas_compute.scm.resident import FEW_ROWS, Batch

Route = Literal["prefix sums", "series", "exact", "sample"]
"""From sums made by the fit, each row's series, each row's mechanisms, or the sample alone."""


@dataclass(frozen=True, eq=False)
class Totals:
    """One name's sums for each group, and each arm's move of them [group, 1 or 1 + draw]."""

    rows: Floats
    recorded: Floats
    before: Floats
    after: Floats


@dataclass(frozen=True, eq=False)
class Measurement:
    """One scenario's."""

    totals: dict[str, Totals]
    errors: dict[str, float]
    """Likely bounds on how far each gap between the arms is from the exact one."""
    clipped: set[str]


class EffectEstimator:
    """Of some scenarios, at most as many as the contrast takes at once."""

    def __init__(
        self, contrast: Contrast, scenarios: Sequence[Scenario], should_stop: Stop = bool
    ) -> None:
        self.contrast, self._resident = contrast, contrast.resident
        self._arms, self._count = Arms(contrast.baseline, scenarios, should_stop), len(scenarios)
        self._exact, self._sampled = (
            Exact(self._resident.table.model),
            SampledUncertainty(contrast, self._arms),
        )
        self._grouped: dict[tuple[Route, Grouping], tuple[Ints, list[dict[str, Totals]]]] = {}
        self.uncertainty: Uncertainty = self._sampled
        if (sums := contrast.prefix_sums) and all(map(contrast.has_stored_draws, scenarios)):
            self.uncertainty = StoredUncertainty(contrast, self._arms, sums)

    def shifter(self, route: Route) -> Shifter:
        return self._resident.series if route in ("prefix sums", "series") else self._exact

    def measure(self, route: Route) -> list[Measurement]:
        """For each scenario."""
        contrast, rows = self.contrast, np.array([float(self.contrast.measured.count)])
        totals: list[dict[str, Totals]] = [{} for _ in range(self._count)]
        errors: list[dict[str, float]] = [{} for _ in range(self._count)]
        for name in contrast.names:
            recorded, moves, error = self._sums(name, route)
            before, after = (
                _drawn(moves[arm], self.uncertainty.deviations(name, arm)) for arm in ARMS
            )
            for at in range(self._count):
                totals[at][name] = Totals(
                    rows, np.array([recorded]), before[at, None], after[at, None]
                )
                errors[at][name] = float(error[at])
        clipped = self.uncertainty.clipped()
        if route in ("series", "exact"):
            # A changed variable is worth a warning for even one row, which a sample may miss.
            flags = [its for arm in ARMS for its in self._arms.act(contrast.batch, arm).clipped]
            clipped = list(map(set.union, clipped, flagged(flags, contrast.scenarios)))
        return list(map(Measurement, totals, errors, clipped))

    def by_group(self, route: Route, by: Grouping) -> tuple[Ints, list[dict[str, Totals]]]:
        """The codes of the groups that have rows, and each scenario's totals in them."""
        if (route, by) not in self._grouped:
            deviations = self._sampled.deviations_by(by)
            totals: list[dict[str, Totals]] = [{} for _ in range(self._count)]
            for name in self.contrast.names:
                sums, moves = self._row_sums(name, route, self.contrast.batch, by)
                codes = np.flatnonzero(sums[:, -1])
                before, after = (_drawn(moves[arm], deviations[name, arm])[codes] for arm in ARMS)
                for at, its in enumerate(totals):
                    its[name] = Totals(sums[codes, -1], sums[codes, 0], before[:, at], after[:, at])
            self._grouped[route, by] = codes, totals
        return self._grouped[route, by]

    def point(self, route: Route) -> dict[str, Totals]:
        """The first scenario's totals, row by row and with no draws."""
        totals, rows = {}, np.array([float(self.contrast.measured.count)])
        for name in self.contrast.names:
            sums, moves = self._row_sums(name, route, self.contrast.batch)
            totals[name] = Totals(rows, sums[:, 0], *moves[:, :, :1])
        return totals

    def _sums(self, name: str, route: Route) -> tuple[float, Floats, Floats]:
        """The recorded sum, the moves [arm, scenario], and a bound on their gap's error."""
        contrast, sampled = self.contrast, self._sampled
        error: Floats = np.zeros(contrast.scenarios)
        if route == "sample" and contrast.changed:
            moves = np.array([sampled.moves(name, arm, sampled.exact) for arm in ARMS])
            error = sampled.sample.total(moves[1] - moves[0])[1]
            return contrast.recorded[name], sampled.sample.total(moves)[0], error
        if route != "exact" and contrast.changed:
            error = self.uncertainty.series_error(name)
        if route == "prefix sums":
            return self._from_prefix_sums(name, error)
        sums, moves = self._row_sums(name, route, contrast.batch)
        return float(sums[0, 0]), moves[:, 0], error

    def _row_sums(
        self, name: str, route: Route, batch: Batch, by: Grouping | None = None
    ) -> tuple[Floats, Floats]:
        """The scenarios' sums as `sum_rows` gives them, and the moves [arm, group, scenario]."""
        mask = self.contrast.measured.on(batch)
        before, after = (self._arms.changed(batch, arm, self.shifter(route), name) for arm in ARMS)
        sums = sum_rows(batch, name, after, mask, by)
        first = sum_rows(batch, name, before, mask, by) if before else np.zeros_like(sums)
        return sums, np.array([first, sums])[..., 1 : 1 + batch.scenarios]

    def _from_prefix_sums(self, name: str, error: Floats) -> tuple[float, Floats, Floats]:
        """Each lever's own move over whole blocks, and the rows at the edges by their series.

        What levers add together comes from the sample: a difference estimator (Särndal, Swensson
        and Wretman, Model Assisted Survey Sampling, 1992, section 6.3).
        """
        contrast, sums, span = self.contrast, self.contrast.prefix_sums, self.contrast.measured.span
        assert sums is not None
        place, (first, last) = sums.names.index(name), sums.blocks_within(span)
        start, stop = sums.edges[[first, last]].tolist() if last > first else (span.stop, span.stop)
        recorded = sums.recorded[last, place] - sums.recorded[first, place]
        found = np.zeros((len(ARMS), contrast.scenarios, 2))  # A move, and its error.
        for arm in ARMS:
            for at, scenario in enumerate(self._arms.each(arm, contrast.scenarios)):
                for action in scenario.actions:
                    found[arm, at] += [part[place] for part in sums.move(action, first, last)]
            if len(scenario.actions) > 1:
                sample = self._sampled.sample
                inside = (sample.rows >= start) & (sample.rows < stop)
                found[arm] += np.column_stack(
                    sample.total(self._sampled.interactions(name, arm) * inside)
                )
        edges = np.concatenate([np.arange(span.start, start), np.arange(stop, span.stop)])
        for at in range(0, len(edges), FEW_ROWS):
            batch = self._resident.table.picked(edges[at : at + FEW_ROWS], contrast.scenarios)
            more, moves = self._row_sums(name, "series", batch)
            recorded += more[0, 0]
            found[..., 0] += moves[:, 0]
        return float(recorded), found[..., 0], error + found[..., 1].sum(axis=0)


def _drawn(moves: Floats, deviations: Floats) -> Floats:
    """[..., 1 + draw]: a move, and then the move in each draw."""
    return np.concatenate([moves[..., None], moves[..., None] + deviations], axis=-1)
