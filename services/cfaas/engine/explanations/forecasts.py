"""A stored forecast's miss: its rows as they came, against the same rows as it saw them.

The model that made it is gone, so today's stands in. It is given the levers and conditions that
the answer says were assumed, no noise, and only the events that the answer knew of.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from cfaas.engine.answer.citations import contributions
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.explanations.comparing import MIX, Comparison, Matching, compare
from cfaas.engine.explanations.planning import PATHS, StoredForecast
from cfaas.engine.explanations.usual import cycles_of
from cfaas.engine.explanations.worlds import finder_of, world_of
from cfaas_compute.arrays import Floats, Ints, evenly
from cfaas_compute.attribution.pairing import Pairs
from cfaas_compute.attribution.parts import Source
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.timeseries.forecast import last_values

REMEMBERED = "remembered event"


def against_forecast(
    plan: ResolvedQuestion, forecast: StoredForecast, should_stop: Stop
) -> Comparison:
    fitted, own = plan.fitted, plan.measured.indices
    origin = fitted.selector.calendar("/answer").steps_of(forecast.period.origin)[1] + 1
    world, cited = world_of(fitted, plan.outcome), {one["id"] for one in forecast.anchors}
    held = _held_in_level(plan, origin)
    unforeseen = frozenset(
        at for at, one in enumerate(fitted.events) if one.event.id not in cited and at not in held
    )
    worlds = [
        world.foreseen(roots, origin, unforeseen, plan.outcome)
        for roots in _assumed_paths(plan, forecast, origin)
    ]

    def match(is_sum: bool) -> list[Matching]:
        weights = np.full(len(own), 1 / len(worlds) / (1 if is_sum else len(own)))
        return [
            Matching(one, Pairs(own, own, np.full(len(own), at), weights), own, weights, True)
            for at, one in enumerate(worlds)
        ]

    found = compare(
        plan, match, np.full(len(worlds), 1 / len(worlds)), lambda _: False, should_stop
    )
    ledger = found.ledger
    # A cited event is on both sides, where only its interplay with the assumptions differs.
    for source in [one for one in ledger.parts if one.event >= 0 and one.event not in unforeseen]:
        del ledger.parts[source]
    _credit_remembered(plan, forecast, found, origin, held)
    if plan.outcome not in fitted.model.mechanisms:
        # What the stand-in gives is as unsure as the departures from it.
        departures = [part for source, part in ledger.parts.items() if source.kind == "own"]
        error = sum(departures, ledger.nothing()).standard_error(found.shares)
        ledger.add(Source("own", plan.outcome), plan.outcome, ledger.exactly(0, error))
    if plan.aggregation.how == "sum":
        ledger.add(MIX, plan.outcome, ledger.exactly(found.actual * (1 - forecast.rows / len(own))))
    # The answer keeps no figure for each entity, so what the stand-in lacks is spread by size.
    sizes = found.volumes / (found.volumes.sum() or 1)
    gaps = found.gaps + (found.reference - forecast.baseline) * sizes
    return replace(found, reference=forecast.baseline, gaps=gaps)


def _held_in_level(plan: ResolvedQuestion, origin: int) -> set[int]:
    """The shifts in force since before the origin. A forecast has them whatever memory says."""
    return {
        at
        for events in plan.fitted.fitted_events.by_outcome.values()
        for at, effect in events.effects.items()
        if effect.shape.kind == "shift" and effect.shape.end is None and effect.shape.start < origin
    }


def _credit_remembered(
    plan: ResolvedQuestion, forecast: StoredForecast, found: Comparison, origin: int, held: set[int]
) -> None:
    """For each cited anchor: what it is now found to have added, less what the forecast took."""
    fitted, ledger = plan.fitted, found.ledger
    positions = {one.event.id: at for at, one in enumerate(fitted.events)}
    for cited in forecast.anchors if plan.aggregation.is_plain else ():
        at, then = positions.get(cited["id"]), cited["contribution"]
        if at is None or at in held or then is None:
            continue
        effects = fitted.event_runtime.effects((at,), plan.outcome)
        (now,) = contributions(fitted, plan, np.array([at]))
        if now is None or not effects:
            continue
        effect = effects[0][1]
        if effect.shape.kind == "shift" and effect.shape.start < origin:
            then /= cited["weight"] * cited["relevance"] or 1
        name = next(
            n for n, its in fitted.fitted_events.by_outcome.items() if its.effects.get(at) is effect
        )
        # An effect near 0 has no relative error, so it is scaled by what a size of 1 adds.
        unit = abs(now / effect.size) if effect.size else 0.0
        error = unit * float(np.sqrt(np.mean(effect.errors.mean(axis=1) ** 2)))
        ledger.add(Source(REMEMBERED, name, at), name, ledger.exactly(now - then, error))
        ledger.add(Source("own", plan.outcome), plan.outcome, ledger.exactly(0, error))


def _assumed_paths(
    plan: ResolvedQuestion, forecast: StoredForecast, origin: int
) -> list[dict[str, Floats]]:
    """Courses of the levers and conditions, as far as the answer tells them.

    What was given or held is known exactly. Of what was forecast it keeps only the mean, so the
    course that came is moved to that mean. A category has none, and repeats its last cycles.
    """
    fitted, own = plan.fitted, plan.measured.indices
    history, model = world_of(fitted, plan.outcome).factual, fitted.model
    panel, found = history.panel, {}
    ahead = np.arange(panel.between(origin, origin).start, own[-1] + 1)
    cycle, asked = cycles_of(fitted)[-1], np.isin(ahead, own)
    back = ((panel.step[ahead] - origin) // cycle + 1 + np.arange(PATHS)[:, None]) * cycle
    for name, assumed in forecast.assumed.items():
        is_root = name in model.lags[plan.outcome] and name not in model.nodes
        if not is_root or assumed.source == "calendar":
            continue
        values, given = history.values[name], _given(plan, forecast, name, ahead, origin)
        last = last_values(values, fitted.frame.known(name)[: ahead[0]], panel)[panel.unit[ahead]]
        paths = np.tile(last if assumed.source == "last" else values[ahead], (PATHS, 1))
        if assumed.mean is None and assumed.source != "last":
            earlier = finder_of(fitted).shifted(ahead, -back)
            paths = np.where(earlier >= 0, values[earlier], last)
        free = np.isnan(given)
        paths = np.where(free, paths, given)
        if assumed.mean is not None and (moved := free & asked).any():
            lacking = (assumed.mean - paths[:, asked].mean()) * asked.sum() / moved.sum()
            is_binary, is_amount = model.domains[name].levels > 0, values.min() >= 0
            paths[:, moved] = _moved_by(paths[:, moved], lacking, is_binary, is_amount)
        found[name] = [np.r_[values[: ahead[0]], path, values[ahead[-1] + 1 :]] for path in paths]
    return [{name: its[at] for name, its in found.items()} for at in range(PATHS)]


def _moved_by(paths: Floats, change: float, is_binary: bool, is_amount: bool) -> Floats:
    """With their mean higher by `change`. An amount keeps its zeros, as rain does its dry days."""
    if is_binary:
        others = np.flatnonzero(paths != (change > 0))
        flipped = paths.copy()
        flipped.flat[others[evenly(len(others), round(abs(change) * paths.size))]] = change > 0
        return flipped
    return np.asarray(paths + change * (paths / paths.mean() if is_amount and paths.any() else 1))


def _given(
    plan: ResolvedQuestion, forecast: StoredForecast, name: str, ahead: Ints, origin: int
) -> Floats:
    """What the forecast's `assume` said of a variable on these rows, or NaN."""
    fitted, assume = plan.fitted, forecast.interpreted.assume or {}
    frame, step, found = fitted.frame, fitted.factual.panel.step[ahead], np.full(len(ahead), np.nan)
    calendar = fitted.selector.calendar("/answer")
    if isinstance(assume, dict):
        given: Any = assume.get(name)
        if not isinstance(given, list):
            return found if given is None else np.full(len(ahead), frame.code(name, given))
        window = forecast.interpreted.window
        start = (
            calendar.steps_of(window.start)[0] if window and window.start is not None else origin
        )
        codes, place = np.array([frame.code(name, one) for one in given]), step - max(start, origin)
        return np.where(place >= 0, codes.take(place, mode="clip"), np.nan)
    for record in (one for one in assume if one.get(name) is not None):
        moment = record.get(str(fitted.spec.time_column))
        first, last = (origin, int(step[-1])) if moment is None else calendar.steps_of(moment)
        rows = np.arange(*step.searchsorted([first, last + 1]))
        for column in (one for one in fitted.spec.entities if record.get(one) is not None):
            rows = rows[
                fitted.factual.values[column][ahead[rows]] == frame.code(column, record[column])
            ]
        found[rows] = frame.code(name, record[name])
    return found
