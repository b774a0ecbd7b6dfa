"""The gaps that history makes ordinary for some rows."""

from collections.abc import Callable
from contextlib import suppress
from statistics import median

import numpy as np

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.explanations.comparing import MIX, Comparison, figure, leaves
from cfaas.engine.explanations.usual import Usual
from cfaas.engine.explanations.worlds import world_of
from cfaas.engine.targeting.options import sample_of
from cfaas.errors import InvalidInput
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.attribution.ordinary import Spread, lately, placebo_spread, sampling_spread
from cfaas_compute.attribution.shapley import slope_along

NEAREST = 4
"""Few enough to follow the seasons, and enough for their median to pass over an anomaly."""
COVERED = 0.9
"""A period stands in for these rows if it has this share of them."""


def range_about_usual(
    plan: ResolvedQuestion, usual: Usual, found: Comparison
) -> tuple[float, float] | None:
    """It holds the reference, and also the level of the nearest periods.

    A level that wanders is then no news. One that an event, a lever or a switch has set still is.
    """
    spread, recent = _placebos(plan, usual)
    if spread is None:
        spread, shares = _sampling(plan, usual.own), found.shares
        limit = spread and spread.limit * float(np.sqrt(1 + shares @ shares))
        return None if limit is None else (-limit, limit)
    fitted, levers = plan.fitted, plan.fitted.spec.named("lever")
    switched = sum(
        part.amount
        for (kind, name, event), part in found.ledger.parts.items()
        if event >= 0 or (kind == "root" and (name in levers or fitted.model.domains[name].levels))
    )
    absent = found.ledger.parts.get(MIX) if usual.absent else None
    away = float(np.nan_to_num(recent - found.reference - (absent.amount if absent else 0)))
    away = median([0.0, away, away - switched])
    return min(away, 0) - spread.limit, max(away, 0) + spread.limit


def spread_between(plan: ResolvedQuestion, other: ResolvedQuestion) -> Spread | None:
    """Each side varies as it does about its own usual, or failing that, as its rows do."""
    if not plan.fitted.frame.calendar:
        return _between_rows(plan, plan.measured.indices, other.measured.indices)
    first, second = _alone(plan), _alone(other)
    return first and second and first.beside(second)


def _between_rows(plan: ResolvedQuestion, own: Ints, others: Ints) -> Spread | None:
    """The widest of several readings, since each can be too narrow.

    A few rows may all be alike by chance, so the smaller side also takes the scatter of the larger.
    """
    few, many = sorted([own, others], key=len)
    rows = np.r_[few, many]
    clusters = sample_of(plan.fitted, rows, False).clusters
    sides, readings, found = np.split(clusters, [len(few)]), [[few, many]], []
    if np.isin(sides[0], sides[1]).any():  # What a cluster adds to both sides cancels.
        parts = [its - its.mean() for its in (_influence(plan, few), -_influence(plan, many))]
        found.append(sampling_spread(np.concatenate(parts), clusters))
    else:
        readings.append(sides)
    for small, large in readings:
        share = len(np.unique(small)) / len(np.unique(large))
        theirs = sampling_spread(_influence(plan, many), large)
        borrowed = sampling_spread(_influence(plan, many, share) / np.sqrt(share), large)
        if theirs is None or borrowed is None:
            return None
        found.append(borrowed.beside(theirs))
        if mine := sampling_spread(_influence(plan, few), small):
            found.append(mine.beside(theirs))
    return max(filter(None, found), key=lambda its: its.limit)


def _alone(plan: ResolvedQuestion) -> Spread | None:
    with suppress(InvalidInput):
        if found := _placebos(plan, Usual.of(plan))[0]:
            return found
    return _sampling(plan, plan.measured.indices)


def _placebos(plan: ResolvedQuestion, usual: Usual) -> tuple[Spread | None, float]:
    """How periods scatter about the nearest ones, and the figure that those give these rows.

    The seasons and the trend are taken out of each period, as they are out of the gap.
    """
    world, read = world_of(plan.fitted, plan.outcome), leaves(plan.aggregation)
    periods = {
        at: found
        for at, rows in usual.placebos.items()
        if len(found := rows[rows >= 0]) >= COVERED * len(rows)
    }
    each = [usual.own, *periods.values()]
    rows, counts = np.concatenate(each), np.array([*map(len, each)])
    period = np.repeat(np.arange(len(each)), counts)
    sizes = len(usual.own) if usual.is_aligned else counts

    def figures(values: Callable[[str], Floats]) -> Floats:
        totals = {
            (name, is_sum): np.bincount(period, values(name)) / counts * (sizes if is_sum else 1)
            for name, is_sum in read
        }
        return figure(plan.aggregation, totals)

    def keyed(values: Floats) -> dict[int, float]:
        pairs = zip(periods, values[1:].tolist(), strict=True)
        return {at: value for at, value in pairs if np.isfinite(value)}

    recorded = figures(lambda name: world.factual.values[name][rows])
    # Where rows come at no steady rate, their number is a part of what varies.
    course = figures(lambda name: world.seasonal(name, rows)) if usual.is_aligned else 0 * recorded
    levels, near = keyed(recorded - course), [at for at in usual.rows if at in periods][:NEAREST]
    mechanisms = (plan.fitted.model.mechanisms[name] for name in world.components)
    grows = any(its.proportional or its.link.curve == "log" for its in mechanisms)
    scales = keyed(recorded) if grows and recorded.min() >= 0 else None
    is_tied = bool(np.mean(recorded == np.median(recorded)) > 0.5)
    spread = placebo_spread(levels, near, scales, usual.overlap, is_tied)
    return spread, lately(levels, near) + float(course[0])


def _sampling(plan: ResolvedQuestion, rows: Ints) -> Spread | None:
    """The rows of one step are taken to vary together."""
    return sampling_spread(_influence(plan, rows), plan.fitted.factual.panel.step[rows])


def _influence(plan: ResolvedQuestion, rows: Ints, share: float = 1.0) -> Floats:
    """What each row adds to the figure, by the delta method, were sums of that `share` of them."""
    factual, read = plan.fitted.factual, leaves(plan.aggregation)
    values = np.array([factual.values[name][rows] for name, _ in read])
    scales = np.array([[share if is_sum else 1 / len(rows)] for _, is_sum in read])
    totals = (values * scales).sum(axis=1, keepdims=True)

    def of_totals(totals: Floats) -> Floats:
        return figure(plan.aggregation, dict(zip(read, totals, strict=True)))

    slopes = np.concatenate([slope_along(of_totals, totals, at, False) for at in range(len(read))])
    centres = np.where([[is_sum] for _, is_sum in read], 0, totals)
    return np.asarray(np.nan_to_num(slopes @ ((values - centres) * scales)))
