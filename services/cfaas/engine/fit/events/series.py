"""The series in which events are sought: one for each entity or, among very many, for a cohort."""

from collections.abc import Iterable

import numpy as np

from cfaas.engine.fit.learner import Learner
from cfaas.engine.frame import Frame, joint_codes
from cfaas_compute.arrays import Flags, Ints
from cfaas_compute.events.detect.screening import screen
from cfaas_compute.timeseries.forecast import expected_mean

MOST_SINGLED, MOST_SINGLED_CELLS = 500, 1_000_000
FEWEST_FOR_CHANCES = 20
"""A yes-or-no outcome shows events only in its mean over this many entities."""


def may_single_out(frame: Frame, outcome: str) -> bool:
    """Whether an event may be sought in one entity."""
    spec = frame.spec
    is_private = spec.privacy is not None and spec.privacy.subject in spec.entities
    return not (is_private or frame.columns[outcome].levels)


def single_out(learner: Learner, names: Iterable[str], series: Ints) -> tuple[Ints, Flags]:
    """Each entity's series, with those that stand out taken from their cohorts, and which they are.

    If they are too many for a series each, those that moved one way on one step share one.
    """
    grid, factual = learner.grid, learner.factual
    if series.max() + 1 == grid.units:
        return series, np.ones(grid.units, bool)
    peaks, steps = np.zeros(grid.units), np.zeros(grid.units, int)
    for name in names:
        known = learner.included & learner.frame.known(name)
        left = factual.values[name] - expected_mean(
            factual, name, known, grid, factual.responses[name]
        )
        its, at = screen(grid.unit[known], grid.step[known], left[known], grid.units)
        larger = np.abs(its) > np.abs(peaks)
        peaks[larger], steps[larger] = its[larger], at[larger]
    room = int(np.clip(MOST_SINGLED_CELLS // (int(grid.step[-1]) + 1), 1, MOST_SINGLED))
    keys = np.arange(grid.units) if np.count_nonzero(peaks) <= room else 2 * steps + (peaks > 0)
    strengths = np.bincount(keys, peaks**2)
    singled = (peaks != 0) & np.isin(keys, np.argsort(-strengths, kind="stable")[:room])
    return joint_codes([np.where(singled, keys, -1), series * ~singled], grid.units), singled


def resolving(series: Ints, scopes: Iterable[Ints | None]) -> Ints:
    """Series of which each of the `scopes` takes all the entities or none."""
    for scope in scopes if series.max() + 1 < len(series) else ():
        if scope is not None and np.isin(series, series[scope]).sum() > len(scope):
            series = joint_codes([series, np.isin(np.arange(len(series)), scope) * 1], len(series))
    return series
