"""The best settings for each group, their exact answer, and how sure the gain is."""

from functools import reduce

import numpy as np

from cfaas.engine.answer.keyed import NOT_A_SCORE, names_each_row
from cfaas.engine.searches.gain import Rivals, judge_gain
from cfaas.engine.searches.grouping import GroupedProblem
from cfaas.engine.searches.optimizing import STOPPED, UNMET, best_sentence
from cfaas.engine.searches.remarks import add_remarks
from cfaas.engine.searches.varying import exact_answer, require_shown, varied
from cfaas.messages import template
from cfaas.schemas.answer import Caution
from cfaas.schemas.knowledge import names_products
from cfaas.schemas.searches import GroupSettings, Optimized
from cfaas_compute.arrays import Flags
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.selection import Selection
from cfaas_compute.searches.adjoint import Layout
from cfaas_compute.searches.grouped import Plan, best_plan
from cfaas_compute.searches.margins import margins_of
from cfaas_compute.searches.trials import Trials
from cfaas_compute.simulation.forcing import Forcing
from cfaas_compute.simulation.rows import SimulatedRows

RIVALS = 32
"""As many as the errors have draws."""
NEARBY = template(
    "No small change to these settings does better. Lags or rivals join the groups, so a very"
    " different plan might."
)


def optimize_groups(
    grouped: GroupedProblem, steps: int, hurry: Stop, should_stop: Stop
) -> Optimized:
    problem, plan = grouped.problem, grouped.problem.plan
    texts, trials = trials_of(grouped, steps, lambda: hurry() or should_stop())
    found = best_plan(trials)
    reply = Optimized(
        interpreted={},
        status="not_converged",
        detail=plan.say(STOPPED),
        settings=None,
        answer=None,
        gain=None,
        bounds={
            one.name: (one.low.min(), one.high.max())
            for one in grouped.levers
            if not one.is_discrete
        },
        steps=min(trials.steps, steps),
    )
    if found.broken:
        reply.status = "infeasible" if found.converged else "not_converged"
        broken = ", ".join(dict.fromkeys(f"'{texts[at]}'" for at in found.broken))
        reply.detail = plan.say(UNMET[reply.status], broken=broken)
        return reply
    if found.converged:
        reply.status = "optimal"
        reply.detail = best_sentence(problem) if grouped.is_separable else plan.say(NEARBY)
    for lever, settings in zip(grouped.levers, found.point, strict=True):
        require_shown(grouped.problem.plan.fitted, lever.name, [settings, lever.home])
    chosen = varied(plan, grouped.intervention(found.point))
    finding = exact_answer(chosen, should_stop)
    low, high = np.swapaxes([(one.low, one.high) for one in grouped.levers], 0, 1)
    others = np.random.default_rng(0).uniform(low, high, (RIVALS, *low.shape))
    others = np.where([[one.is_discrete] for one in grouped.levers], others.round(), others)
    rivals = Rivals(map(grouped.actions, [found.point, *others]), at_once=1)
    reply.answer, reply.gain = judge_gain(problem, chosen, rivals, finding, should_stop)
    reply.plan, reply.intervention = _plan(grouped, found), chosen.interpreted["intervention"]
    reply.warnings = [one for one in reply.answer.warnings if one not in finding.warnings]
    untried = grouped.untried(found.point)
    reply.warnings += _warnings(grouped, found, untried)
    if untried and reply.gain:
        reply.gain.sure = False
    add_remarks(reply, problem, has_groups=True)
    return reply


def trials_of(grouped: GroupedProblem, steps: int, hurry: Stop) -> tuple[list[str], Trials]:
    """With the constraint that each of its margins belongs to."""
    problem, plan = grouped.problem, grouped.problem.plan
    fitted, base, later = plan.fitted, plan.arms[1], problem.rows_afterwards
    first = min([plan.chosen.span.start, *(one.on.span.start for one in base.actions)])
    held = SimulatedRows.of(
        fitted.stochastic, Selection(slice(first, (later or plan.chosen).span.stop))
    )

    def among(*selections: Selection | None) -> Flags:
        return np.isin(held.source, np.concatenate([its.indices for its in selections if its]))

    rules = [*problem.spec_rules.items(), *problem.own_rules.items()]
    if problem.budget is not None:
        names = (
            Expression("name", value=one.name) for one in grouped.levers if not one.is_discrete
        )
        spent = reduce(lambda *two: Expression("+", two), names, Expression("number", value=0.0))
        limit = Expression("number", value=float(problem.budget))
        rules.append(("budget", Expression("<=", (Expression("sum", (spent,)), limit))))
    margins = [(text, margin) for text, rule in rules for margin in margins_of(rule)]
    figure = plan.aggregation.total(plan.measured.count)
    return [text for text, _ in margins], Trials(
        Layout(fitted.factual.take(held.source)),
        Forcing.of(fitted.resident.table, base, held),
        grouped.levers,
        grouped.codes_on(held.source),
        among(plan.chosen),
        among(plan.measured, later),
        figure if problem.goal == "min" else Expression("negate", (figure,)),
        [margin for _, margin in margins],
        grouped.is_separable,
        steps,
        hurry,
    )


def _plan(grouped: GroupedProblem, found: Plan) -> list[GroupSettings]:
    level, levers = grouped.problem.plan.fitted.frame.level, list(enumerate(grouped.levers))
    return [
        GroupSettings(
            key=key,
            settings={
                one.name: level(one.name, float(found.point[at, group])) for at, one in levers
            },
            before={one.name: level(one.name, float(one.home[group])) for _, one in levers},
            at_limit=[one.name for at, one in levers if found.at_limit[at, group]],
        )
        for group, key in enumerate(grouped.groups.keys)
    ]


def _warnings(grouped: GroupedProblem, found: Plan, untried: dict[str, int]) -> list[Caution]:
    plan, warnings = grouped.problem.plan, []
    for name, count in untried.items():
        detail = plan.say(
            "{count:,} of {groups:,} groups have never had their new {name}, so their gain is a"
            " projection from other rows. A trial there would show.",
            count=count,
            groups=len(grouped.groups.keys),
            name=name,
        )
        warnings.append(Caution(code="extrapolation", detail=detail))
    if count := int(found.at_limit.any(axis=0).sum()):
        detail = plan.say(
            "{count:,} of {groups:,} groups are at an end of their range, and their best may lie"
            " beyond it. A trial there would show.",
            count=count,
            groups=len(grouped.groups.keys),
        )
        warnings.append(Caution(code="at_limit", detail=detail))
    for name in grouped.asked.per or ():
        if names_each_row(plan.fitted, name):
            warnings.append(Caution(code="not_a_score", detail=plan.say(NOT_A_SCORE, name=name)))
    modelled = {node.across for node in plan.fitted.model.spillovers.values()}
    for column in set(grouped.asked.per or ()) & set(plan.fitted.spec.entities) - modelled:
        if names_products(column):
            detail = plan.say(
                "The plan assumes that no {column} takes sales from another. If they compete, give"
                " the"
                " outcome a 'spillover'.",
                column=column,
            )
            warnings.append(Caution(code="spillover_unmodelled", detail=detail))
    return warnings
