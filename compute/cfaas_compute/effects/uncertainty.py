"""How sure an effect is: its deviation in each draw, and how far the series may be from exact.

Both come from a sample of rows. For one lever over a wide window the fit has summed them already.
Which of the two serves depends on the rows and changes alone, so every route gets one interval.
"""

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from jax import Array

from cfaas_compute.arrays import DRAWS, Floats, Ints, evenly
from cfaas_compute.device import fetch
from cfaas_compute.effects.arms import ARMS, Arm, Arms
from cfaas_compute.effects.contrast import Contrast
from cfaas_compute.effects.grouping import Grouping
from cfaas_compute.effects.sampling import Sample, add_draws
from cfaas_compute.jacobians.prefix_sums import PrefixSums
from cfaas_compute.scm.counterfactual import Shifter, predict
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.interventions import Intervention

SURVEYED_ROWS = 128
"""Warnings turn on shares of a tenth and more, which this many rows can show."""


class ChangedRows(NamedTuple):
    """Some rows, how many each stands for, and a variable's values [scenario, rows] on them."""

    rows: Ints
    weights: Floats
    values: Floats


class Uncertainty(Protocol):
    def deviations(self, name: str, arm: Arm) -> Floats:
        """Of the arm's sum [scenario, draw]."""

    def series_error(self, name: str) -> Floats:
        """[scenario]: a likely bound on the series' error in the gap between the arms."""

    def clipped(self) -> list[set[str]]:
        """For each scenario, the variables whose bounds took a part of its change."""

    def changed_rows(self, name: str, arm: Arm) -> ChangedRows: ...


class SampledUncertainty:
    """From the contrast's own sample, rolled out exactly and in every draw."""

    def __init__(self, contrast: Contrast, arms: Arms) -> None:
        self._contrast, self._arms, self._table = contrast, arms, contrast.resident.table
        self.exact = Exact(self._table.model, with_draws=True)

    @cached_property
    def sample(self) -> Sample:
        return self._contrast.sample if self._contrast.changed else Sample([], None)

    def deviations(self, name: str, arm: Arm) -> Floats:
        return np.asarray(self._whole[name, arm][0])

    def deviations_by(self, by: Grouping) -> dict[tuple[str, Arm], Floats]:
        """For each name and arm, [group, scenario, draw]."""
        return self._summed(
            self._contrast.sample_by(by) if self.sample.batches else self.sample, by
        )

    def series_error(self, name: str) -> Floats:
        series = self._contrast.resident.series
        before, after = (
            self.moves(name, arm, self.exact) - self.moves(name, arm, series) for arm in ARMS
        )
        bias, chance = self.sample.total(after - before)
        return np.abs(bias) + chance

    def clipped(self) -> list[set[str]]:
        flags = [
            its
            for one in self.sample.batches
            for arm in ARMS
            for found in [self._arms.predict(one.batch, arm, self.exact)]
            for its in (*found.clipped, *found.intervention.clipped)
        ]
        return flagged(flags, self._contrast.scenarios)

    def changed_rows(self, name: str, arm: Arm) -> ChangedRows:
        batches = (one.batch for one in self.sample.batches)
        values = [fetch(self._arms.act(b, arm, True).values(b, name).value) for b in batches]
        return ChangedRows(self.sample.rows, self.sample.presence, np.hstack(values))

    def moves(self, name: str, arm: Arm, shifter: Shifter) -> Floats:
        """[scenario, sampled rows]."""
        found = (self._arms.changed(one.batch, arm, shifter, name) for one in self.sample.batches)
        if not (values := [fetch(part.value) for part in found if part]):
            return np.zeros((self._contrast.scenarios, len(self.sample.rows)))
        return np.asarray(np.hstack(values) - self._table.factual.values[name][self.sample.rows])

    def interactions(self, name: str, arm: Arm) -> Floats:
        """[scenario, sampled rows]: by the series, the joint move less each lever's alone."""
        series, (batch,) = (
            self._contrast.resident.series,
            (one.batch for one in self.sample.batches),
        )
        found, recorded = (
            self.moves(name, arm, series),
            self._table.factual.values[name][self.sample.rows],
        )
        for lever, do in self._arms.act(batch, arm).forced.items():
            if alone := predict(batch, Intervention({lever: do}), series).changed(name):
                found = found - (fetch(alone.value) - recorded)
        return found

    @cached_property
    def _whole(self) -> dict[tuple[str, Arm], Floats]:
        return self._summed(self.sample, None)

    def _summed(self, sample: Sample, by: Grouping | None) -> dict[tuple[str, Arm], Floats]:
        """Scaled so that the sample gives the rows' known importance: a ratio estimator."""
        keys = [(name, arm) for name in self._contrast.names for arm in ARMS]
        sums: dict[tuple[str, Arm], Array] = {}
        for one in sample.batches:
            for name, arm in keys:
                found = self._arms.changed(one.batch, arm, self.exact, name)
                if found and found.tangent is not None:
                    sums[name, arm] = add_draws(sums.get((name, arm)), one, found, by)
            if sample is not self.sample:
                self._arms.forget(one.batch)  # Many groups' draws would fill the device.
        shape = by.size if by else 1, self._contrast.scenarios, DRAWS
        deviations: dict[tuple[str, Arm], Floats] = dict.fromkeys(keys, np.zeros(shape))
        for key, total in sums.items():
            seen, drawn = np.hsplit(fetch(total)[: shape[0]], [1])
            if sample.importance is not None:
                known = sample.importance[:, None]
                with np.errstate(invalid="ignore", divide="ignore"):
                    drawn = drawn * np.where(known > 0, known / seen, 0)
            deviations[key] = drawn.reshape(shape)
        return deviations


class StoredUncertainty:
    """From the prefix sums, for arms that have at most one action each."""

    def __init__(self, contrast: Contrast, arms: Arms, sums: PrefixSums) -> None:
        self._contrast, self._sums, span = contrast, sums, contrast.measured.span
        self._actions = [
            [its.actions for its in arms.each(arm, contrast.scenarios)] for arm in ARMS
        ]
        self._importance = contrast.importance
        self._found = [
            [
                [sums.uncertainty(action, span, self._importance) for action in actions]
                for actions in arm
            ]
            for arm in self._actions
        ]

    def deviations(self, name: str, arm: Arm) -> Floats:
        place, none = self._sums.names.index(name), np.zeros(DRAWS)
        return np.array([its[0].deviations[place] if its else none for its in self._found[arm]])

    def series_error(self, name: str) -> Floats:
        place = self._sums.names.index(name)
        pairs = zip(*self._found, strict=True)
        return np.array(
            [sum(its.errors[place] for its in one + other) for one, other in pairs], float
        )

    def clipped(self) -> list[set[str]]:
        pairs = zip(*self._found, strict=True)
        return [{name for its in one + other for name in its.clipped} for one, other in pairs]

    def changed_rows(self, name: str, arm: Arm) -> ChangedRows:
        span, factual = self._contrast.measured.span, self._contrast.resident.table.factual
        rows = span.start + evenly(span.stop - span.start, SURVEYED_ROWS)
        lines = np.array([action.line for (action,) in self._actions[arm]], float)
        return ChangedRows(
            rows, np.ones(len(rows)), lines[:, :1] * factual.values[name][rows] + lines[:, 1:]
        )


def flagged(flags: list[tuple[str, Array]], scenarios: int) -> list[set[str]]:
    """For each scenario, the names whose flag [scenario] is set."""
    fetched = [(name, fetch(its)) for name, its in flags]
    return [{name for name, its in fetched if its[at]} for at in range(scenarios)]
