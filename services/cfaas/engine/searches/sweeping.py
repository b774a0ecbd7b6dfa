"""A finding for each combination of a grid."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from cfaas.engine.answer.changes import check_constraints, check_formula_results
from cfaas.engine.answer.report import Voice, figures, forecast_interval
from cfaas.engine.answer.warnings import Cautions
from cfaas.engine.searches import estimating
from cfaas.engine.searches.estimating import GridEstimator, estimates_in, relative
from cfaas.engine.searches.grid import Grid
from cfaas.engine.searches.varying import (
    Stop,
    answer,
    constrained_rows,
    constraints_at_stake,
    exactly,
)
from cfaas.errors import InvalidInput
from cfaas.schemas.answer import Finding, Method
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.searches.batch import Batch, Option, with_member


def sweep(grid: Grid, should_stop: Stop) -> list[Finding]:
    """A combination that has no answer refuses the whole sweep."""
    places = np.arange(grid.size)
    if not grid.is_batched:
        return [_alone(grid, place, should_stop) for place in places.tolist()]
    _check_formulas(grid)
    for text in constraints_at_stake(grid.moved):
        _check_constraint(grid, text, places, should_stop)
    table = GridEstimator(grid, should_stop).table()
    return list(_findings(grid, table, should_stop))


def _alone(grid: Grid, place: int, should_stop: Stop) -> Finding:
    with _naming(grid, place):
        return answer(grid.question(place), should_stop)


@contextmanager
def _naming(grid: Grid, place: int) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        (pick,) = grid.picks(np.array([place]))
        picked = zip(grid.interpreted.items(), pick, strict=True)
        changes = json.dumps({lever: its[at] for (lever, its), at in picked}, ensure_ascii=False)
        detail = f"Scenario {place} is {changes}. {error.detail}"
        extra = error.extra | {"scenario": place}
        raise InvalidInput(detail, code=error.code, pointer="/grid", **extra) from None


def _check_formulas(grid: Grid) -> None:
    fitted, base = grid.plan.fitted, grid.plan.arms[1]
    check_formula_results(fitted, base)
    for options in grid.options.values():
        for option in options:
            if any(action.kind == "formula" for action in option):
                check_formula_results(fitted, with_member(base, (option,)))


def _check_constraint(grid: Grid, text: str, places: Ints, should_stop: Stop) -> None:
    """Exactly, and once for each combination of the levers that bear on it."""
    fitted, rows = grid.plan.fitted, constrained_rows(grid.moved)
    names = sorted(fitted.constraints[text].names)
    bearing = [any(lever in fitted.model.lags[name] for name in names) for lever in grid.options]
    firsts = np.unique(np.array(grid.picks(places)) * bearing, axis=0, return_index=True)[1]
    waiting = places[np.sort(firsts)]
    batch, shifter = (
        Batch(fitted.factual, grid.plan.arms[1], should_stop),
        exactly(grid.plan, should_stop),
    )
    for stack in batch.stacks(grid.members(waiting), names, rows, shifter):
        before = {name: stack.before(name) for name in names}
        after = {name: stack.after(name) for name in names}
        try:
            check_constraints(fitted, [text], before, after)
        except InvalidInput:
            for copy, place in enumerate(waiting[: stack.copies].tolist()):
                own = ({name: side[name][copy] for name in names} for side in (before, after))
                with _naming(grid, place):
                    check_constraints(fitted, [text], *own)
        waiting = waiting[stack.copies :]


def _findings(grid: Grid, table: Floats, should_stop: Stop) -> Iterator[Finding]:
    plan, estimates = grid.moved, estimates_in(table)
    outcomes = plan.fitted.spec.named("outcome")
    kinds, cautions_of = _cautions(grid, should_stop)

    @cache
    def merged(own: tuple[int, ...], clipped: tuple[bool, ...]) -> Cautions:
        parts = [cautions_of[kind] for kind in own]
        if any(clipped):
            names = {name for name, was in zip(outcomes, clipped, strict=True) if was}
            parts.append(_cautions_alone(grid, (), names))
        found = {key: caution for part in parts for key, caution in part.found.items()}
        return Cautions(plan, found, any(part.unknowable for part in parts))

    @cache
    def found_if(unknowable: bool) -> list[dict[str, Any]]:
        return list(figures(plan, estimates, unknowable))

    spread = forecast_interval(plan, plan.measured.indices, found_if(False)[0]["baseline"])
    errors = np.nan_to_num(relative(plan, table, table[:, estimating.ERROR]), nan=1.0).tolist()
    exact = (table[:, estimating.SOURCE] == estimating.EXACT).tolist()
    clipped = (table[:, estimating.CLIPPED] > 0.5).tolist()
    fixed, voice = grid.plan.interpreted.get("intervention", {}), Voice(plan)
    written = product(*([(lever, one) for one in its] for lever, its in grid.interpreted.items()))
    for at, (own, changes) in enumerate(zip(product(*kinds), written, strict=True)):
        if not at % 256 and should_stop():
            raise TimeoutError
        cautions = merged(own, tuple(clipped[at]))
        found = found_if(cautions.unknowable)[at]
        if found["delta"] is None:
            yield _alone(grid, at, should_stop)
            continue
        interpreted = plan.interpreted | {"intervention": fixed | dict(changes)}
        method: Method = "exact" if exact[at] else "jacobian"
        yield voice.finding(found, method, errors[at], cautions, spread, interpreted)


def _cautions(grid: Grid, should_stop: Stop) -> tuple[list[list[int]], list[Cautions]]:
    """For each lever and change, a place among the distinct sets of warnings, and those sets."""
    distinct: list[Cautions] = []
    places: dict[object, int] = {}

    def judge(options: list[Option], at: int) -> int:
        if should_stop():
            raise TimeoutError
        cautions = _cautions_alone(grid, options[at], set())
        key = cautions.unknowable, *(caution.detail for caution in cautions.found.values())
        if key not in places:
            places[key] = len(distinct)
            distinct.append(cautions)
        return places[key]

    pairs = zip(grid.rulers, grid.options.values(), strict=True)
    return [ruler.steady(partial(judge, options)) for ruler, options in pairs], distinct


def _cautions_alone(grid: Grid, option: Option, clipped: set[str]) -> Cautions:
    """As if the grid's other levers stayed as they were."""
    baseline, base = grid.plan.arms
    return Cautions.of(replace(grid.moved, arms=(baseline, with_member(base, (option,)))), clipped)
