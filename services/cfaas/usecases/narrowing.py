"""From a question or search that costs too much, one like it that fits."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice
from typing import Any

from pydantic_core import to_jsonable_python

from cfaas.engine.searches import most_scenarios
from cfaas.errors import InvalidInput
from cfaas.schemas.backtests import Backtest
from cfaas.schemas.catalog import Catalog
from cfaas.schemas.common import Comparison, Window
from cfaas.schemas.explanations import Explanation
from cfaas.schemas.question import Question
from cfaas.schemas.searches import Exploration, GridValue, Optimization, Sweep
from cfaas.schemas.spec import Variable
from cfaas.usecases.pricing import Priced, Resolver, price
from cfaas_budget import Plan, affordable_dimensions, affordable_rollouts, quote

HALVINGS = 12
MAX_CANDIDATES = 40


def narrower(
    question: Question, priced: Priced, resolve: Resolver, plan: Plan
) -> dict[str, Any] | None:
    """`priced` is the question's. The narrower one was resolved, priced and found to fit."""
    # An explanation of other rows would be of another gap.
    if plan.dimension_credits > plan.question_credits or isinstance(question, Explanation):
        return None
    if isinstance(question, Backtest):
        most = affordable_dimensions(question.origins, plan)
        fewer = (question.model_copy(update={"origins": n}) for n in range(most, 0, -1))
        each = (price(one, resolve, plan) for one in fewer)
        return next((one.interpreted for one in each if one.quote.fits), None)
    if isinstance(question, Sweep) and (fitting := _coarser(question, priced, plan)):
        return fitting
    variants, catalog = _with_fewer_dimensions(question, plan), priced.resolved.fitted.shown_catalog
    on_fewer_rows = islice(_on_fewer_rows(variants[-1], catalog), MAX_CANDIDATES)
    for candidate in chain(variants, on_fewer_rows):
        with suppress(InvalidInput):
            if isinstance(candidate, Sweep):
                # With no scenario allowed, only the counts are taken.
                counted = price(candidate, resolve, replace(plan, max_scenarios=0))
                if fitting := _coarser(candidate, counted, plan):
                    return fitting
            elif (found := price(candidate, resolve, plan)).quote.fits:
                return found.interpreted
    return None


def _with_fewer_dimensions(question: Question, plan: Plan) -> list[Question]:
    """With the dimensions that it names first, ever fewer of them. Searched ones come first."""
    searched: list[str] = []
    if isinstance(question, Sweep | Optimization):
        searched = list(question.grid if isinstance(question, Sweep) else question.levers)
    elif isinstance(question, Exploration):
        searched = [""]  # It skips levers by itself, and needs room for one.
    names = list(
        dict.fromkeys([*searched, *(question.intervention or ()), *(question.versus or ())])
    )
    events, variants = question.without or [], []
    for count in range(max(affordable_dimensions(len(names) + len(events), plan), 1), 0, -1):
        kept: dict[str, Any] = {
            field: {name: changes[name] for name in names[:count] if name in changes} or None
            for field in ("intervention", "versus", "grid")
            if (changes := getattr(question, field, None))
        }
        kept["without"] = events[: max(count - len(names), 0)] or None
        if isinstance(question, Optimization):
            kept["levers"] = searched[:count]
        variants.append(question.model_copy(update=kept))
    return variants


def _coarser(sweep: Sweep, priced: Priced, plan: Plan) -> dict[str, Any] | None:
    """The grid's spans in as many steps as the plan pays for. It takes counts alone."""
    start, work = priced.resolved, priced.work
    most = min(plan.max_scenarios, affordable_rollouts(work, plan), most_scenarios(start))
    if most < 1 or not quote(replace(work, scenarios=most), plan).fits:
        return None
    variables = start.fitted.spec.variables
    grid = {name: _allowed(variables[name], values) for name, values in sweep.grid.items()}
    written = to_jsonable_python(_thinned(grid, most), exclude_none=True)
    return start.interpreted | {"grid": written}


def _allowed(lever: Variable, values: list[GridValue]) -> list[GridValue]:
    if lever.min is None and lever.max is None:
        return values
    low = -math.inf if lever.min is None else lever.min
    high = math.inf if lever.max is None else lever.max
    return [v for v in values if not isinstance(v, int | float) or low <= v <= high] or values


def _thinned(grid: dict[str, list[GridValue]], most: int) -> dict[str, list[GridValue]]:
    """Short lists stay whole, and the others share what is left."""
    thinned = dict(grid)
    for done, name in enumerate(sorted(grid, key=lambda name: len(grid[name]))):
        values = grid[name]
        count = min(len(values), int(most ** (1 / (len(grid) - done)) + 1e-9))
        stride = (len(values) - 1) / max(count - 1, 1)
        thinned[name], most = [values[round(at * stride)] for at in range(count)], most // count
    return thinned


def _on_fewer_rows(question: Question, catalog: Catalog) -> Iterator[Question]:
    for update in chain(_shorter_spans(question, catalog), _filters(question, catalog)):
        yield question.model_copy(update=update)


def _shorter_spans(question: Question, catalog: Catalog) -> Iterator[dict[str, Any]]:
    if (timeline := catalog.timeline) is None:
        return
    if question.horizon:
        steps = question.horizon if isinstance(question.horizon, int) else timeline.max_horizon
        while steps := steps // 2:
            if isinstance(assumed := question.assume, dict):
                assumed = {n: v[:steps] if isinstance(v, list) else v for n, v in assumed.items()}
            yield {"horizon": steps, "assume": assumed or None}
        return
    window = question.window or Window()
    start = timeline.first if window.start is None else window.start
    end = timeline.last if window.end is None else window.end
    with suppress(ValueError, TypeError):
        for _ in range(HALVINGS):
            start = _midpoint(start, end)
            yield {"window": Window(start=start, end=end)}


def _midpoint(start: int | str, end: int | str) -> int | str:
    if isinstance(start, int) and isinstance(end, int):
        return (start + end + 1) // 2
    first, last = datetime.fromisoformat(str(start)), datetime.fromisoformat(str(end))
    return (first + (last - first) / 2).date().isoformat()


def _filters(question: Question, catalog: Catalog) -> Iterator[dict[str, Any]]:
    where = question.where or {}
    named = dict.fromkeys(
        [*catalog.spec.entities, *catalog.spec.named("label", "condition", "lever")]
    )
    for name in named:
        if name in where or (column := catalog.columns.get(name)) is None:
            continue
        if column.levels:
            yield {"where": where | {name: column.levels[0]}}
        elif column.low is not None and column.high is not None:
            for share in (1 / 2, 1 / 8):
                limit = column.low + share * (column.high - column.low)
                yield {"where": where | {name: Comparison(lte=limit)}}
