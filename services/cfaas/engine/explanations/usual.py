"""What is usual for some rows: the same entities, at that place in the week, in nearby periods."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.calendar import DAY, WEEK
from cfaas.engine.explanations.worlds import finder_of, included
from cfaas.engine.fitted import Fitted
from cfaas.engine.privacy import large_enough, require_large
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Flags, Ints

MOST_PERIODS, FEWEST_PERIODS, MOST_PAIRS = 16, 2, 16_000
"""A long window averages its own noise, and so needs fewer periods beside it."""
PLACEBOS = 128
FURTHEST = 512
"""Periods that are looked at on either side, where most of them lack the rows."""
FEWEST_CYCLES = 4


@dataclass(frozen=True, eq=False)
class Usual:
    """Other periods are keyed by how many steps later they lie, and the nearest comes first."""

    actual: ResolvedQuestion

    @classmethod
    def of(cls, actual: ResolvedQuestion) -> "Usual":
        usual = cls(actual)
        if not usual.rows or usual.unmatched.mean() > 0.5:
            raise InvalidInput(
                say(
                    "The table has no other period like this one, to say what is usual. Give a"
                    " shorter 'window', or the rows to compare with in 'against'."
                ),
                code="no_reference",
                pointer="/window",
            )
        near = np.concatenate([usual.rows[at] for at in usual.shares])
        require_large(actual.fitted.selector, near[near >= 0], say("The rows compared with cover"))
        return usual

    @property
    def own(self) -> Ints:
        return self.actual.measured.indices

    @property
    def is_aligned(self) -> bool:
        """Whether a period has a row, or -1, for each of `own`. Otherwise rows come at no steady
        rate, and it has those that it has."""
        return bool(len(self.actual.fitted.frame.continuing))

    @cached_property
    def rows(self) -> dict[int, Ints]:
        """Of the periods at the same place in the week."""
        return dict(islice(self._periods(self._stride), MOST_PERIODS))

    @cached_property
    def placebos(self) -> dict[int, Ints]:
        """Of those, and of the periods at other places in the week, which may overlap."""
        return self.rows | dict(islice(self._periods(self._placebo_stride), PLACEBOS))

    @property
    def overlap(self) -> float:
        """How many placebos hold each step."""
        return max(self._length / self._placebo_stride, 1)

    @cached_property
    def shares(self) -> dict[int, float]:
        """The weights of the periods that make the reference. Nearer ones count for more."""
        nearest = np.array(list(self.rows)[: max(MOST_PAIRS // len(self.own), FEWEST_PERIODS)])
        weights = 1.25 * np.abs(nearest).max() - np.abs(nearest)
        return dict(zip(nearest.tolist(), (weights / weights.sum()).tolist(), strict=True))

    @property
    def middle_of_earlier(self) -> int:
        """The period at the weighted median of the earlier ones. 0 if there are none."""
        earlier = [at for at in self.shares if at < 0]
        running = np.cumsum([self.shares[at] for at in earlier])
        return earlier[int(running.searchsorted(running[-1] / 2, "right"))] if earlier else 0

    @cached_property
    def unmatched(self) -> Flags:
        """Those of its own rows that have no like in the reference."""
        if not self.is_aligned:
            return np.zeros(len(self.own), bool)
        return np.asarray(np.all([self.rows[at] < 0 for at in self.shares], axis=0))

    @cached_property
    def absent(self) -> dict[int, Ints]:
        """Of the reference's periods, the rows whose like is not in the table at all, as when a
        store did not report. An entity that had not yet begun is not missed."""
        fitted, question = self.actual.fitted, self.actual.question
        if not self.is_aligned or not lasting_columns(fitted).issuperset(question.where or ()):
            return {}
        panel, (first, last) = fitted.factual.panel, self._steps[[0, -1]].tolist()
        steps = self._steps if question.when else np.arange(first, last + 1)
        has_begun = np.bincount(panel.unit[: panel.between(0, last).stop], None, panel.units) > 0
        found = {}
        for away in self.shares:
            rows = self._rows_at(steps + away)
            found[away] = rows[
                has_begun[panel.unit[rows]] & (finder_of(fitted).shifted(rows, -away) < 0)
            ]
        everyone = np.concatenate(list(found.values()))
        return found if len(everyone) and large_enough(fitted.selector, everyone).all() else {}

    @cached_property
    def _eligible(self) -> Flags:
        """A test of a lever, condition or outcome picks the rows to explain, not their likes."""
        fitted, spec, tests = (
            self.actual.fitted,
            self.actual.fitted.spec,
            self.actual.question.where,
        )
        kept = (
            lasting_columns(fitted)
            if self.is_aligned
            else set(fitted.factual.values) - set(spec.time_parts)
        )
        where = {name: test for name, test in (tests or {}).items() if name in kept}
        chosen = fitted.selector.select(fitted.selector.window(None), where)
        eligible = np.zeros(fitted.factual.rows, bool)
        eligible[fitted.selector.known(chosen, self.actual.aggregation.names).indices] = True
        eligible[: fitted.frame.rows] &= included(fitted)
        return eligible

    def _rows_at(self, steps: Ints) -> Ints:
        panel = self.actual.fitted.factual.panel
        span = panel.between(int(steps[0]), int(steps[-1]))
        found = np.flatnonzero(self._eligible[span] & np.isin(panel.step[span], steps))
        return np.asarray(span.start + found)

    @cached_property
    def _steps(self) -> Ints:
        return np.unique(self.actual.fitted.factual.panel.step[self.own])

    @property
    def _length(self) -> int:
        return int(self._steps[-1] + 1 - self._steps[0])

    @cached_property
    def _stride(self) -> int:
        """The fewest whole cycles that hold its rows."""
        cycle = cycles_of(self.actual.fitted)[-1]
        return -(-self._length // cycle) * cycle

    @cached_property
    def _placebo_stride(self) -> int:
        """It divides the stride, so that a placebo's own neighbours are placebos too."""
        day = cycles_of(self.actual.fitted)[0]
        strides = range(day, max(self._length, day) + 1, day)
        return max((one for one in strides if self._stride % one == 0), default=self._stride)

    def _periods(self, stride: int) -> Iterator[tuple[int, Ints]]:
        fitted, steps = self.actual.fitted, self._steps
        panel, (first, last) = fitted.factual.panel, steps[[0, -1]].tolist()
        end = panel.step[fitted.frame.rows - 1]
        for away in (side * at * stride for at in range(1, FURTHEST) for side in (-1, 1)):
            if abs(away) < self._length:
                continue
            if self.is_aligned and last + away >= 0 and first + away <= end:
                found = finder_of(fitted).shifted(self.own, away)
                found = np.where((found >= 0) & self._eligible[found], found, -1)
            # A period that the table has only a part of would seem to have fewer rows.
            elif not self.is_aligned and first + away >= 0 and last + away <= end:
                found = self._rows_at(steps + away)
            else:
                continue
            if (found >= 0).any():
                yield away, found


def cycles_of(fitted: Fitted) -> list[int]:
    """In steps, ascending: the day or else one step, and the week. A year's seasons are left to
    the model, as its other years are too few and too far."""
    calendar = fitted.frame.calendar
    assert calendar is not None
    if calendar.unit == "whole":
        periods = fitted.forecast.periods if fitted.forecast else ()
        return sorted(
            round(one) for one in periods if 2 * FEWEST_CYCLES * one <= calendar.past
        ) or [1]
    seasons = calendar.seasons(FEWEST_CYCLES)
    day = round(seasons[DAY].period) if DAY in seasons else 1
    return [day, round(seasons[WEEK].period)] if WEEK in seasons else [day]


def lasting_columns(fitted: Fitted) -> set[str]:
    """The columns that say whose a row is."""
    spec = fitted.spec
    return {*spec.entities, *spec.named("label")} - {spec.time_column, *spec.time_parts}
