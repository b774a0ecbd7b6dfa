"""What a question costs, and how to make one that costs too much fit."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from typing import Any

from cfaas import engine
from cfaas.errors import InvalidInput
from cfaas.schemas.catalog import Catalog
from cfaas.schemas.common import Comparison, Window
from cfaas.schemas.question import Question
from cfaas_budget import Plan, Quote, Work, affordable_dimensions, quote

Resolver = Callable[[Question], engine.Plan]

HALVINGS = 12
MAX_CANDIDATES = 40


@dataclass(frozen=True, slots=True)
class Priced:
    resolved: engine.Plan
    quote: Quote
    narrowed: bool = False
    """Whether the spec's safe scope took the place of all rows."""


def price(resolved: engine.Plan, plan: Plan) -> Priced:
    return Priced(resolved, quote(Work(resolved.dimensions, resolved.rows), plan))


def in_safe_scope(
    question: Question, catalog: Catalog, resolve: Resolver, plan: Plan
) -> Priced | None:
    """An unscoped question on the spec's safe scope, if there is one and the question fits it."""
    scope = catalog.spec.safe_scope
    if scope is None or question.where or question.window:
        return None
    window = None if question.horizon else scope.window
    scoped = question.model_copy(update={"where": scope.where, "window": window})
    fitting = _if_it_fits(scoped, resolve, plan)
    return fitting and Priced(fitting.resolved, fitting.quote, narrowed=True)


def narrower(
    question: Question, catalog: Catalog, resolve: Resolver, plan: Plan
) -> dict[str, Any] | None:
    """A question like this one that was resolved, priced and found to fit."""
    if plan.dimension_credits > plan.question_credits:
        return None
    variants = list(_with_fewer_dimensions(question, plan))
    on_fewer_rows = _on_fewer_rows(variants[-1], catalog)
    for candidate in chain(variants, islice(on_fewer_rows, MAX_CANDIDATES)):
        if fitting := _if_it_fits(candidate, resolve, plan):
            return fitting.resolved.interpreted
    return None


def over_budget(priced: Priced, plan: Plan, fitting: dict[str, Any] | None) -> InvalidInput:
    mend = "'narrower' holds one that fits." if fitting else "Ask the operator for a larger plan."
    return InvalidInput(
        f"The question costs {priced.quote.cost} credits, for {priced.resolved.dimensions}"
        f" dimensions over {priced.resolved.rows:,} rows, and the plan allows"
        f" {plan.question_credits}. {mend}",
        code="over_budget",
        cost=priced.quote.cost,
        limit=plan.question_credits,
        narrower=fitting,
    )


def _if_it_fits(question: Question, resolve: Resolver, plan: Plan) -> Priced | None:
    with suppress(InvalidInput):
        if (priced := price(resolve(question), plan)).quote.fits:
            return priced
    return None


def _with_fewer_dimensions(question: Question, plan: Plan) -> Iterator[Question]:
    """The question with the dimensions that it names first, ever fewer of them."""
    changed = list(dict.fromkeys([*(question.intervention or ()), *(question.versus or ())]))
    events = question.without or []
    for count in range(max(affordable_dimensions(len(changed) + len(events), plan), 1), 0, -1):
        kept: dict[str, Any] = {
            field: {name: changes[name] for name in changed[:count] if name in changes} or None
            for field in ("intervention", "versus")
            if (changes := getattr(question, field))
        }
        kept["without"] = events[: max(count - len(changed), 0)] or None
        yield question.model_copy(update=kept)


def _on_fewer_rows(question: Question, catalog: Catalog) -> Iterator[Question]:
    for update in chain(_shorter_spans(question, catalog), _filters(question, catalog)):
        yield question.model_copy(update=update)


def _shorter_spans(question: Question, catalog: Catalog) -> Iterator[dict[str, Any]]:
    if (timeline := catalog.timeline) is None:
        return
    if question.horizon:
        steps = question.horizon if isinstance(question.horizon, int) else timeline.max_horizon
        while steps := steps // 2:
            assumed = {
                name: value[:steps] if isinstance(value, list) else value
                for name, value in (question.assume or {}).items()
            }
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
