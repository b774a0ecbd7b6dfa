"""What a question or search costs, from counts of its dimensions, rows and scenarios."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from cfaas import engine
from cfaas.engine import searches
from cfaas.engine.backtests import BacktestPlan
from cfaas.engine.explanations import ExplanationPlan, StoredForecast
from cfaas.engine.targeting import EffectsPlan, PolicyPlan
from cfaas.errors import InvalidInput
from cfaas.messages import SENTENCES, say
from cfaas.schemas.backtests import Backtest
from cfaas.schemas.catalog import Catalog
from cfaas.schemas.explanations import Explanation
from cfaas.schemas.question import Question
from cfaas.schemas.searches import (
    Contributions,
    Exploration,
    Optimization,
    Search,
    Sweep,
    question_of,
)
from cfaas.schemas.targeting import Effects, Policy
from cfaas_budget import Plan, Quote, Work, affordable_rollouts, quote

Resolver = Callable[[Question], engine.ResolvedQuestion]

STEPS_FOR_EACH_LEVER = 500
STEPS_FOR_GROUPS = 2000
"""One step moves every setting, so more settings need no more."""


@dataclass(frozen=True, slots=True)
class Priced:
    resolved: engine.ResolvedQuestion
    """A search's is that of its question, with no lever moved yet."""
    work: Work
    quote: Quote
    searched: dict[str, Any] = field(default_factory=dict)
    """The fields that a search adds to `interpreted`."""
    skipped: tuple[str, ...] = ()
    narrowed: bool = False
    """Whether the spec's safe scope took the place of all rows."""
    is_whole: bool = False
    """Whether `searched` is all of `interpreted`."""

    @property
    def interpreted(self) -> dict[str, Any]:
        return self.searched if self.is_whole else self.resolved.interpreted | self.searched


def price(
    asked: Question, resolve: Resolver, plan: Plan, forecast: StoredForecast | None = None
) -> Priced:
    """`forecast` is the stored answer that an explanation names."""
    if isinstance(asked, Explanation):
        explained = ExplanationPlan.read(asked, resolve, forecast)
        work = Work(1, explained.rows)
        return Priced(
            explained.actual, work, quote(work, plan), explained.interpreted, is_whole=True
        )
    if isinstance(asked, Backtest):
        tested = backtesting(asked, resolve)
        work = Work(asked.origins, tested.past.fitted.frame.rows, steps=asked.origins)
        return Priced(tested.past, work, quote(work, plan), tested.interpreted)
    if isinstance(asked, Effects):
        return effects_priced(EffectsPlan.read(asked, resolve), asked, plan)
    if isinstance(asked, Policy):
        ruled = PolicyPlan.read(asked, resolve)
        work = Work(1, ruled.plan.chosen.count, steps=len(ruled.codes))
        options = [ruled.plan.fitted.frame.level(asked.lever, code) for code in ruled.codes]
        own = own_fields(asked) | {"options": options, "using": ruled.using}
        return Priced(ruled.plan, work, quote(work, plan), own)
    if not isinstance(asked, Search):
        resolved = resolve(asked)
        work = Work(resolved.charged_dimensions, resolved.rows)
        return Priced(resolved, work, quote(work, plan))
    start = searches.starting_plan(question_of(asked), resolve)
    if isinstance(asked, Sweep):
        return _sweep(asked, start, plan)
    if isinstance(asked, Optimization):
        return _optimization(asked, start, plan)
    if isinstance(asked, Contributions):
        return _contributions(asked, start, plan)
    return _exploration(asked, start, plan)


def effects_priced(scoring: EffectsPlan, asked: Effects, plan: Plan) -> Priced:
    work = Work(scoring.plan.charged_dimensions, scoring.rows)
    return Priced(scoring.plan, work, quote(work, plan), own_fields(asked))


def backtesting(asked: Backtest, resolve: Resolver) -> BacktestPlan:
    past = question_of(asked).model_copy(update={"horizon": None})
    return BacktestPlan.read(resolve(past), asked)


def _sweep(asked: Sweep, start: engine.ResolvedQuestion, plan: Plan) -> Priced:
    moved = searches.moving(start, asked.grid, "/grid")
    work = Work(moved.charged_dimensions, moved.rows, math.prod(map(len, asked.grid.values())))
    if not (quoted := quote(work, plan)).fits:
        return Priced(start, work, quoted, {"grid": asked.grid})
    return Priced(start, work, quoted, {"grid": searches.Grid.read(start, asked.grid).interpreted})


def _optimization(asked: Optimization, start: engine.ResolvedQuestion, plan: Plan) -> Priced:
    problem = searches.SearchProblem.read(start, asked)
    moved, wanted = problem.moved, STEPS_FOR_EACH_LEVER * len(asked.levers)
    work = Work(moved.charged_dimensions, moved.rows)
    if asked.per:
        searches.GroupedProblem.read(problem, asked)
        work, wanted = Work(moved.dimensions, moved.rows), STEPS_FOR_GROUPS
    work = replace(
        work, steps=max(min(wanted, affordable_rollouts(work, plan)), searches.FEWEST_STEPS)
    )
    return Priced(start, work, quote(work, plan), own_fields(asked))


def own_fields(asked: Question, *left_out: str) -> dict[str, Any]:
    """Those that it adds to a question's."""
    return asked.model_dump(
        mode="json", exclude={*Question.model_fields, *left_out}, exclude_none=True
    )


def _contributions(asked: Contributions, start: engine.ResolvedQuestion, plan: Plan) -> Priced:
    """One dimension, and two scenarios for each lever."""
    causes = start.fitted.model.lags[start.outcome]
    levers = asked.levers or [name for name in start.fitted.spec.named("lever") if name in causes]
    if not levers:
        detail = say("There is no lever left to try. Give a variable the role 'lever' in the spec.")
        raise InvalidInput(detail, code="not_a_lever", pointer="/levers")
    unset = [name for name in levers if name not in start.compared]
    rows = searches.moving(start, unset, "/levers").rows
    work = Work(max(start.charged_dimensions, 1), rows, steps=2 * len(levers))
    return Priced(start, work, quote(work, plan), {"levers": levers})


def _exploration(asked: Exploration, start: engine.ResolvedQuestion, plan: Plan) -> Priced:
    """Each lever in turn is taken on if the credits reach it. If none is, the first is priced."""
    fixed = asked.intervention or {}
    levers = asked.levers or [n for n in start.fitted.spec.named("lever") if n not in fixed]
    if not levers:
        detail = say("There is no lever left to try. Give a variable the role 'lever' in the spec.")
        raise InvalidInput(detail, code="not_a_lever", pointer="/levers")
    searches.moving(start, levers, "/levers")
    taken: list[str] = []
    for lever in levers:
        if quote(exploring(start, [*taken, lever], asked.points), plan).fits:
            taken.append(lever)
    taken = taken or levers[:1]
    work = exploring(start, taken, asked.points)
    skipped = tuple(n for n in levers if n not in taken)
    own = asked.model_dump(mode="json", include={"goal", "points"}, exclude_none=True)
    own["levers"] = taken
    return Priced(start, work, quote(work, plan), own, skipped)


def exploring(start: engine.ResolvedQuestion, levers: list[str], points: int | None) -> Work:
    moved = searches.moving(start, levers, "/levers")
    scenarios = sum(searches.levels_tried(start, name, points) for name in levers)
    return Work(moved.charged_dimensions, moved.rows, scenarios)


def in_safe_scope(
    asked: Question, catalog: Catalog, resolve: Resolver, plan: Plan
) -> Priced | None:
    """An unscoped question on the spec's safe scope, if there is one and the question fits it."""
    scope = catalog.spec.safe_scope
    if (
        scope is None
        or asked.where
        or asked.window
        or isinstance(asked, Backtest | Explanation | Effects | Policy)
    ):
        return None
    window = None if asked.horizon else scope.window
    scoped = asked.model_copy(update={"where": scope.where, "window": window})
    with suppress(InvalidInput):
        if (priced := price(scoped, resolve, plan)).quote.fits:
            return replace(priced, narrowed=True)
    return None


def over_budget(priced: Priced, plan: Plan, fitting: dict[str, Any] | None) -> InvalidInput:
    work, cost = priced.work, priced.quote.cost
    cause = say(
        "It has {scenarios:,} scenarios, and the plan allows {max_scenarios:,}.",
        scenarios=work.scenarios,
        max_scenarios=plan.max_scenarios,
    )
    if work.scenarios <= plan.max_scenarios:
        times = (
            say(" {runs:,} times", runs=runs) if (runs := work.scenarios * work.steps) > 1 else ""
        )
        cause = say(
            "It costs {cost:,} credits, for {dimensions} dimensions over {rows:,} rows{times}, and"
            " the plan allows {question_credits:,}.",
            cost=cost,
            dimensions=work.dimensions,
            rows=work.rows,
            times=times,
            question_credits=plan.question_credits,
        )
    mend = (
        say("'narrower' holds one that fits.")
        if fitting
        else say("Ask the operator for a larger plan.")
    )
    return InvalidInput(
        SENTENCES.join([cause, mend]),
        code="over_budget",
        cost=cost,
        limit=plan.question_credits,
        scenarios=work.scenarios,
        narrower=fitting,
    )
