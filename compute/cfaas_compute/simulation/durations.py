"""Entities with one row each: how long they would have lasted.

A life's noise is the cumulative hazard H(T) at which it ends, which is exponential. An ended life
shows it, and a censored one a lower bound. Under other causes, T' = H'⁻¹(H(T)).
"""

from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.scm.noise import interpolated
from cfaas_compute.simulation.lives import kaplan_meier
from cfaas_compute.simulation.rows import SimulatedRows
from cfaas_compute.simulation.stochastic import Durations

FAR = 1000.0
"""The last period's hazard goes on for this many times the longest life."""


class Lasted(NamedTuple):
    """Each is [path, rows]."""

    ends: Floats
    observed: Floats
    life: Floats
    """Were it followed to its end."""


def lasted(rows: SimulatedRows, lifetime: Durations, before: Floats, after: Floats) -> Lasted:
    """`before` and `after` [path or 1, period, rows] are the log odds of ending in each period."""
    edges = np.r_[lifetime.edges, FAR * lifetime.edges[-1]]
    recorded, is_ended = rows.recorded(lifetime.duration), rows.recorded(lifetime.outcome) == 1
    is_ended &= ~rows.is_unseen(lifetime.outcome)
    all_durations = rows.world.factual.values[lifetime.duration]
    is_whole, uniform = not (all_durations % 1).any(), rows.uniform(lifetime.outcome)
    was, now = (_cumulative(log_odds, edges) for log_odds in (before, after))

    def whole(times: Floats) -> Floats:
        return np.ceil(times) if is_whole else times

    if rows.ahead is not None:
        life = interpolated(interpolated(recorded, edges, now) - np.log(uniform), now, edges)
        life, limit = whole(life - recorded), np.array(rows.ahead)
    else:
        time = np.maximum(recorded - is_ended * is_whole * uniform, 1e-9 * edges[1])
        noise = interpolated(time, edges, was) - ~is_ended * np.log(uniform)
        life = whole(interpolated(noise, now, edges))
        is_same = (before == after).all(axis=1)
        life = np.where(is_ended, recorded + np.where(is_same, 0, life - whole(time)), life)
        limit = np.array(rows.within) if rows.within else _followed(rows, lifetime, is_ended)
    return Lasted((life <= limit) * 1.0, np.minimum(life, limit), life)


def _cumulative(log_odds: Floats, edges: Floats) -> list[Floats]:
    """The cumulative hazard at each edge."""
    sums = np.cumsum(np.logaddexp(0, log_odds) + 1e-12, axis=1)
    found = [np.zeros((1, 1)), *sums.swapaxes(0, 1)]
    rate = (found[-1] - found[-2]) / (edges[-2] - edges[-3])
    return [*found, found[-1] + rate * (edges[-1] - edges[-2])]


def _followed(rows: SimulatedRows, lifetime: Durations, is_ended: Floats) -> Floats:
    """How long each would have been observed. For one that ended, that is drawn from the others."""
    values, recorded = rows.world.factual.values, rows.recorded(lifetime.duration)
    times, staying = kaplan_meier(values[lifetime.duration], values[lifetime.outcome] != 1)
    reached = np.r_[1, staying][times.searchsorted(recorded)] * rows.uniform(lifetime.duration)
    drawn = times.take((-staying).searchsorted(-reached), mode="clip")
    return np.where(is_ended, drawn, recorded)
