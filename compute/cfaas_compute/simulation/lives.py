"""Entities with a row for each period: the rows that a longer life would add, and who is left."""

from dataclasses import replace

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.scm.resident import STEP
from cfaas_compute.scm.selection import Selection
from cfaas_compute.simulation.rows import SimulatedRows
from cfaas_compute.simulation.stochastic import Lives, StochasticModel

RECENT_STEPS = 12
"""The future has the calendar effect that these last steps had on average."""


def kaplan_meier(times: Floats | Ints, happened: Flags) -> tuple[Floats, Floats]:
    """The distinct times, and the chance of lasting beyond each (Kaplan and Meier, 1958)."""
    distinct, place, counts = np.unique(times, return_inverse=True, return_counts=True)
    at_risk = len(times) - np.cumsum(counts) + counts
    return distinct.astype(float), np.cumprod(1 - np.bincount(place, happened) / at_risk)


def is_ended(world: StochasticModel, lives: Lives) -> Flags:
    """[entity]."""
    return np.asarray(world.factual.values[lives.outcome][lives.last] == lives.level)


def rows_within(world: StochasticModel, lives: Lives, firsts: Ints, steps: int) -> SimulatedRows:
    """The first `steps` of the entities that have these first rows."""
    entities = lives.entity[firsts]
    until = np.full(len(lives.first), -1)
    until[entities] = lives.step[firsts] + steps - 1
    rows = _rows(world, lives, lives.step <= until[lives.entity], until)
    return replace(rows, owner=lives.first[rows.unit], within=steps)


def rows_ahead(world: StochasticModel, lives: Lives, lasts: Ints, steps: int) -> SimulatedRows:
    """The `steps` after these last rows."""
    until = np.full(len(lives.first), -1)
    until[lives.entity[lasts]] = lives.step[lasts] + steps
    return replace(_rows(world, lives, np.zeros(len(lives.step), bool), until), ahead=steps)


def rows_observed(world: StochasticModel, lives: Lives, chosen: Selection) -> SimulatedRows:
    """The chosen rows, and those that an entity which ended would have had if it had not.

    Such a row counts by the chance that it would have been recorded, which is the Kaplan-Meier
    curve of the entities that stop having rows before the table does.
    """
    ended, stop = is_ended(world, lives), lives.step[lives.last]
    first, last = (int(end) for end in np.quantile(lives.step[chosen.span], [0, 1]))
    kept = lives.step <= last
    rows = _rows(world, lives, kept, np.where(ended, last, -1))
    is_counted = rows.step >= first
    for one in chosen.filters:
        values = read(rows, one.key, one.values)
        is_counted &= one.edges.searchsorted(values, "right") % 2 == 1
    # An end comes before a loss from view in the same period, so an ended entity was not at risk.
    is_lost = ~ended & (stop < lives.step.max())
    times, staying = kaplan_meier(lives.lengths - 0.5 * ~is_lost, is_lost)
    staying = np.r_[1, staying]
    tenure = rows.step - lives.step[lives.first][rows.unit]
    chance = staying[times.searchsorted(tenure, "right")]
    chance /= staying[times.searchsorted(lives.lengths[rows.unit] - 1, "right")] + 1e-300
    rows = replace(rows, weights=np.where(rows.is_added, chance, 1.0) * is_counted)
    needed = np.flatnonzero(np.bincount(rows.unit, rows.weights)[rows.unit] > 0)
    return rows.take(needed, np.ones(len(needed)))


def _rows(world: StochasticModel, lives: Lives, kept: Flags, until: Ints) -> SimulatedRows:
    """The `kept` rows, and for each entity more after its last, `until` a step."""
    counts = np.maximum(until - lives.step[lives.last], 0)
    later = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts) + 1
    source = np.r_[np.flatnonzero(kept), np.repeat(lives.last, counts)]
    later = np.r_[np.zeros(kept.sum(), int), later]
    order = np.lexsort([lives.step[source] + later, lives.entity[source]])
    source, later = source[order], later[order]
    step, unit = lives.step[source] + later, lives.entity[source]
    weights = np.ones(len(source))
    return SimulatedRows(world, source, step, unit, later > 0, weights, source, is_of_lives=True)


def read(rows: SimulatedRows, key: object, column: Floats) -> Floats:
    """A column on the rows. On an added row, clocks have gone on and all else is as on the last."""
    lives, values = rows.world.lifetime, column[rows.source]
    if isinstance(lives, Lives) and (key in lives.clocks or key == STEP):
        return np.asarray(values + rows.step - lives.step[rows.source])
    return values


def calendar_moves(rows: SimulatedRows, lives: Lives) -> Floats:
    """[rows]: how an added row's own step moves the log odds from those of the row it follows."""
    factual = rows.world.factual
    rest = factual.linear_predictors[lives.outcome] - factual.responses[lives.outcome]
    counts = np.bincount(lives.step)
    means = np.where(counts > 0, np.bincount(lives.step, rest) / np.maximum(counts, 1), rest.mean())
    means = np.r_[means, np.average(means[-RECENT_STEPS:], weights=counts[-RECENT_STEPS:])]
    return np.asarray(rows.is_added * (means.take(rows.step, mode="clip") - rest[rows.source]))


def starts(rows: SimulatedRows) -> Ints:
    """The first of each entity's rows."""
    return np.flatnonzero(np.r_[True, np.diff(rows.unit) != 0])


def is_present(rows: SimulatedRows, ends: Flags) -> Flags:
    """[path, rows]: whether no earlier row of the entity ended it."""
    earlier: Ints = np.cumsum(ends, axis=1) - ends
    first = starts(rows)
    return np.asarray(earlier == np.repeat(earlier[:, first], np.diff(first, append=len(rows)), 1))
