"""The expected effect for each row or group: of the table's rows, or of new ones."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from cfaas.engine.answer import sentences
from cfaas.engine.answer.ahead import ForecastEstimator
from cfaas.engine.answer.intervals import margins
from cfaas.engine.answer.simulated import estimator_for
from cfaas.engine.answer.warnings import Cautions
from cfaas.engine.frame import joint_codes
from cfaas.engine.targeting.expecting import expectation_of, expected_on
from cfaas.engine.targeting.items import EffectsPlan
from cfaas.engine.targeting.new_rows import NewRows
from cfaas.messages import template
from cfaas.schemas.answer import Caution
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.effects.estimate import EffectEstimator, Totals
from cfaas_compute.effects.levels import LevelErrors
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.targeting.expectation import Values

AVERAGED = template(
    "On {count:,} rows, '{name}' is empty or has a level that the table lacks. Their effects are"
    " averaged over the table's values of it, and their intervals allow for that."
)
FILLED = template(
    "On {count:,} rows, '{name}' is empty, and is taken at its usual value. An item that has only"
    " such rows has no interval."
)


class Scores(NamedTuple):
    keys: pl.DataFrame
    figures: pl.DataFrame
    """`delta`, `delta_low`, `delta_high`, and `guessed` if any cell was unknown."""
    warnings: list[Caution]


def score(
    asked: EffectsPlan, should_stop: Stop, first: int = 0, limit: int | None = None
) -> Scores:
    """Of `limit` items from the `first`, or of all the rest."""
    plan, (rows, starts) = asked.plan, asked.items
    starts = starts[first : None if limit is None else first + limit + 1]
    rows, starts = rows[starts[0] : starts[-1]], starts - starts[0]
    expectation = expectation_of(plan.fitted, plan.aggregation.names)
    if asked.new:
        chunks = asked.new.expected(expectation, rows, should_stop)
    else:
        chunks = expected_on(expectation, plan.fitted, plan.arms, rows, should_stop, asked.averaged)
    estimator = estimator_for(plan, [plan.arms[1]], should_stop)
    totals = _totals(chunks, starts, _level_errors(asked, estimator), first)
    each = map(plan.aggregation.estimates, totals)
    delta, *sides = np.hstack([(its.delta, *margins(plan, its)) for its in each])
    cautions = Cautions.of(plan, estimator.uncertainty, 0, set())
    half = np.maximum(sides, cautions.least_margin * np.abs(delta)).T
    # A change's direction is judged from the table's range, which new rows may leave.
    direction = 0 if asked.new and asked.new.outside.keys() & plan.changed else plan.direction
    ends = sorted([0, direction * np.inf]) if direction else [-np.inf, np.inf]
    half = half + (np.nan if cautions.unbounded else 0)
    for name in asked.unknown.keys() - asked.averaged.keys():
        half[np.logical_and.reduceat(asked.unknown[name][rows], starts[:-1])] = np.nan
    if asked.new:
        half[np.logical_or.reduceat(asked.new.is_far[rows], starts[:-1])] = np.nan
    figures = {"delta": delta, "delta_low": delta - half[:, 0], "delta_high": delta + half[:, 1]}
    table = pl.DataFrame({name: its.clip(*ends) + 0.0 for name, its in figures.items()}).fill_nan(
        None
    )
    # New rows have their own ranges, and an effect needs no recorded outcome.
    replaced = ("missing_values", *(["extrapolation"] if asked.new else []))
    warnings = [one for one in cautions.found.values() if one.code not in replaced]
    if asked.new:
        warnings += _about_new_rows(asked.new, asked.columns)
    elif not plan.fitted.spec.privacy:  # A count could be of one subject.
        warnings += _about_blanks(asked)
    if asked.unknown and (asked.new or not plan.fitted.spec.privacy):
        table = table.with_columns(guessed=_guessed(asked.unknown, rows, starts))
    return Scores(asked.keys(rows[starts[:-1]]), table, warnings)


def _level_errors(asked: EffectsPlan, estimator: EffectEstimator) -> LevelErrors | None:
    """Of all the items, so that none depends on its page."""
    if asked.new or not isinstance(estimator, ForecastEstimator):
        return None
    fitted = asked.plan.fitted
    item, measured = np.full(fitted.factual.rows, asked.count), asked.plan.measured.indices
    item[asked.items[0]] = asked.item_of_each_row
    ahead = measured[measured >= fitted.frame.rows]
    return estimator.level_errors("exact", item[ahead], asked.count + 1)


def _totals(
    chunks: Iterator[list[Values]], starts: Ints, levels: LevelErrors | None, offset: int
) -> Iterator[dict[str, Totals]]:
    """Of the items that end in each chunk of rows. The others' sums are carried to the next."""
    done, carried = 0, dict[tuple[int, str], Floats]()
    for arms in chunks:
        stop = done + next(iter(arms[0].values())).shape[1]
        first, last = starts.searchsorted(done, "right") - 1, starts.searchsorted(stop)
        ended, sums = int(last - first - (starts[last] > stop)), {}
        for arm, name, values in (
            (at, *pair) for at, its in enumerate(arms) for pair in its.items()
        ):
            if last - first < stop - done:
                values = np.add.reduceat(values, np.maximum(starts[first:last] - done, 0), axis=1)
            if starts[first] < done:
                values = np.hstack([values[:, :1] + carried[arm, name], values[:, 1:]])
            sums[arm, name], carried[arm, name] = values[:, :ended].T, values[:, -1:]
        counts, done = np.diff(starts[first : first + ended + 1]) * 1.0, stop
        found = {name: Totals(counts, 0 * counts, sums[0, name], sums[1, name]) for name in arms[0]}
        yield levels.added_to(found, first=offset + int(first)) if levels else found


def _guessed(unknown: Mapping[str, Flags], rows: Ints, starts: Ints) -> pl.Series:
    flags = [np.logical_or.reduceat(its[rows], starts[:-1]) for its in unknown.values()]
    _, first, place = np.unique(joint_codes([*np.array(flags, int)], len(flags[0])), True, True)
    named = (", ".join(n for n, its in zip(unknown, flags, strict=True) if its[at]) for at in first)
    return pl.Series([its or None for its in named], dtype=pl.String).gather(place)


def _about_blanks(asked: EffectsPlan) -> Iterator[Caution]:
    for name, flags in asked.unknown.items():
        sentence, count = (
            AVERAGED if name in asked.averaged else FILLED,
            flags[asked.items[0]].sum(),
        )
        detail = asked.plan.say(sentence, count=int(count), name=name)
        yield Caution(code="missing_values", detail=detail)


def _about_new_rows(new: NewRows, keys: list[str]) -> Iterator[Caution]:
    plan = new.plan
    for name, flags in new.unknown.items():
        detail = plan.say(AVERAGED, count=int(flags.sum()), name=name)
        yield Caution(code="missing_values", detail=detail)
    for name, count in new.outside.items():
        detail = plan.say(
            "On {count:,} rows, '{name}' is outside the table's range.", count=count, name=name
        )
        yield Caution(code="extrapolation", detail=detail)
    for name, count in new.strays.outside.items():
        detail = plan.say(
            "On {count:,} rows, the change takes '{name}' outside the table's range, so their"
            " effects are projections.",
            count=count,
            name=name,
        )
        yield Caution(code="extrapolation", detail=detail)
    for name in new.strays.clipped:
        yield Caution(code="clipped", detail=plan.say(sentences.CLIPPED, name=name))
    for text, count in new.strays.broken.items():
        detail = plan.say(
            "On {count:,} rows, the change breaks the constraint '{text}'.", count=count, text=text
        )
        yield Caution(code="constraint_violated", detail=detail)
    if unused := [name for name in new.table.columns if name not in (*new.values, *keys)]:
        detail = plan.say("These columns were not used: {names}.", names=", ".join(unused))
        yield Caution(code="unused_columns", detail=detail)
