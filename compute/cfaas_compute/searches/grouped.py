"""The best settings of some levers for each of many groups, under constraints that they share.

A knapsack finds a start and picks levels, the numbers then descend on their gradient, and a last
knapsack rounds them. A point is [lever, group].
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.searches.adjoint import TOTALS, traced
from cfaas_compute.searches.knapsack import picked
from cfaas_compute.searches.lagrangian import Descent
from cfaas_compute.searches.trials import Spent, Trial, Trials, with_lever

SURVEYED = 9
TURNS = 5
"""Of levels and numbers, where there are both."""
HALVINGS = 40
ROUNDINGS = (0, 1, -1, 2)
"""In steps from the one below."""
NEAR = 0.01
"""A setting within this share of its range from an end is at its limit."""


class Plan(NamedTuple):
    point: Floats
    broken: list[int]
    """The places of the margins that are negative."""
    at_limit: Flags
    converged: bool


def best_plan(trials: Trials) -> Plan:
    levers = trials.levers
    ends = np.swapaxes([_on_steps(its.step, its.low, its.high) for its in levers], 0, 1)
    ranges = [_on_steps(its.step, *_narrowed(trials, at)) for at, its in enumerate(levers)]
    low, high = np.swapaxes(ranges, 0, 1)
    now, converged = trials.at(np.clip(trials.home, low, high)), False
    with suppress(Spent):
        for turn in range(TURNS):
            before = now.point
            for at, lever in enumerate(levers if trials.is_separable else ()):
                if lever.is_discrete or not turn:
                    count = int(high[at].max()) + 1 if lever.is_discrete else SURVEYED
                    options = np.vstack([now.point[at], np.linspace(low[at], high[at], count)])
                    now = picked(trials, now, at, options, may_stop=True)
            point, settled = Descent(trials, now.point, low, high).run()
            same = ((point == before) | trials.is_number).all() or len(levers) == 1
            if same:
                converged = settled
                break
            now = trials.at(point)
    was_met = not trials.merit(now := trials.best or now)[0]
    found = _rounded(trials, now, low, high)
    is_near = np.abs(found.point - ends).min(axis=0) <= NEAR * (ends[1] - ends[0])
    broken = [at for at, its in enumerate(found.margins) if trials.shortfall(its).any()]
    # Another rounding, or another choice of levels, might have met the constraints.
    is_sure = not broken or (not was_met and (len(levers) == 1 or trials.is_number.all()))
    return Plan(found.point, broken, is_near & trials.is_number, bool(converged and is_sure))


def _narrowed(trials: Trials, at: int) -> tuple[Floats, Floats]:
    """A rule on each row of one lever alone is a bound, which bisection finds for all groups."""
    lever, lags = trials.levers[at], trials.layout.factual.model.lags
    searched = {its.name for its in trials.levers}
    moved = {name for name, causes in lags.items() if not searched.isdisjoint(causes)}
    own = [
        its for its in trials.margins if its.names & moved == {lever.name} and not its.uses(*TOTALS)
    ]
    if lever.is_discrete or not own:
        return lever.low, lever.high

    def holds(settings: Floats) -> Flags:
        read = trials.rollout(with_lever(trials.home, at, settings)).values
        return np.asarray(
            trials.by_group([trials.shortfall(traced(its, read, np.ones(1))) for its in own]) == 0
        )

    grid = np.linspace(lever.low, lever.high, 4 * SURVEYED)
    held, found = np.array(list(map(holds, grid))), []
    for order in (1, -1):
        outside, inside = (
            grid[::order][0],
            np.take_along_axis(grid[::order], held[::order].argmax(axis=0)[None], 0)[0],
        )
        for _ in range(HALVINGS):
            is_held = holds(middle := (inside + outside) / 2)
            inside, outside = np.where(is_held, middle, inside), np.where(is_held, outside, middle)
        found.append(inside)
    return found[0], found[1]


def _on_steps(step: float, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The ends, moved in to whole steps, where the range holds any."""
    if not step:
        return low, high
    first, last = np.ceil(low / step - 1e-6) * step, np.floor(high / step + 1e-6) * step
    return np.where(first <= last, first, low), np.where(first <= last, last, high)


def _rounded(trials: Trials, found: Trial, low: Floats, high: Floats) -> Trial:
    """In whole steps. A lever that has none gets a few digits, if the constraints allow."""
    for at, lever in ((at, its) for at, its in enumerate(trials.levers) if not its.is_discrete):
        width = np.where(lever.high > lever.low, lever.high - lever.low, 1e-6)
        step = lever.step or 10 ** (np.floor(np.log10(width)) - 2)
        options = (np.floor(found.point[at] / step) + np.array(ROUNDINGS)[:, None]) * step
        options = np.char.mod("%.12g", options.clip(low[at], high[at])).astype(float)
        rounded = picked(trials, found, at, options, may_stop=False)
        if lever.step or trials.merit(rounded)[0] <= trials.merit(found)[0]:
            found = rounded
    return found
