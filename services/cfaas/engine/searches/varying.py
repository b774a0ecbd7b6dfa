"""A search's question, and the same question with some levers moved."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from cfaas.engine.answer.estimate import answer_all
from cfaas.engine.answer.refusals import check_answerable
from cfaas.engine.answer.resolve import ResolvedQuestion, check_arm
from cfaas.engine.fitted import Fitted
from cfaas.engine.privacy import unshown_levels
from cfaas.errors import InvalidInput, suggest
from cfaas.messages import say
from cfaas.schemas.answer import Finding
from cfaas.schemas.question import Change, Intervention, Question
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.interventions import Action


def starting_plan(
    question: Question, resolve: Callable[[Question], ResolvedQuestion]
) -> ResolvedQuestion:
    """Its intervention may break a constraint, which the searched levers may yet mend."""
    plan = resolve(question.model_copy(update={"intervention": None}))
    return varied(plan, question.intervention) if question.intervention else plan


def varied(plan: ResolvedQuestion, changes: Intervention) -> ResolvedQuestion:
    """`plan` with more changes in its intervention. Constraints are not checked."""
    actions = plan.reader.actions(changes, "intervention")
    return with_actions(plan, changes, actions)


def with_actions(
    plan: ResolvedQuestion, changes: Intervention, actions: Sequence[Action]
) -> ResolvedQuestion:
    """The same, for changes that have been read as `actions` already."""
    intervention = (plan.question.intervention or {}) | changes
    return replace(
        plan,
        question=plan.question.model_copy(update={"intervention": intervention}),
        arms=(plan.arms[0], plan.arms[1].plus(actions)),
    )


def moving(plan: ResolvedQuestion, levers: Iterable[str], pointer: str) -> ResolvedQuestion:
    """A plan with the dimensions and rows that any setting of `levers` has."""
    spec, columns, changes = plan.fitted.spec, plan.fitted.frame.columns, {}
    for name in levers:
        if name not in spec.variables:
            detail = say(
                "'{name}' is not a lever. {hint}",
                name=name,
                hint=suggest(name, spec.named("lever")),
            )
            raise InvalidInput(detail, code="unknown_variable", pointer=pointer)
        if (role := spec.variables[name].role) != "lever":
            detail = say(
                "A search moves only levers, and the role of '{name}' is {role}.",
                name=name,
                role=role,
            )
            raise InvalidInput(detail, code="not_a_lever", pointer=pointer)
        if name in (plan.question.intervention or ()):
            detail = say(
                "'{name}' is both searched and in the intervention. Take it out of one.", name=name
            )
            raise InvalidInput(detail, pointer=pointer)
        levels = columns[name].levels
        changes[name] = [Change(set=levels[0]) if levels else Change(shift=0.0)]
    check_answerable(moved := varied(plan, changes))
    return moved


def answer(plan: ResolvedQuestion, should_stop: Stop) -> Finding:
    """What the question would get on its own, with every check."""
    if should_stop():
        raise TimeoutError
    check_arm(plan.fitted, plan.arms[1])
    return answer_all([plan], plan.contrast, should_stop)[0]


def exact_answer(plan: ResolvedQuestion, should_stop: Stop) -> Finding:
    exact = plan.question.model_copy(update={"method": "exact"})
    return answer(replace(plan, question=exact), should_stop)


def constraints_at_stake(plan: ResolvedQuestion) -> list[str]:
    """Those of the spec that the intervention can break."""
    lags, changed = plan.fitted.model.lags, plan.arms[1].changed
    return [
        text
        for text, rule in plan.fitted.constraints.items()
        if any(not changed.isdisjoint(lags[name]) for name in rule.names)
    ]


def current_value(plan: ResolvedQuestion, lever: str) -> float:
    """Its median or commonest level at the latest step of the chosen rows."""
    fitted, rows = plan.fitted, plan.chosen.indices
    if lever in fitted.frame.missing and not plan.is_forecast:
        known = fitted.selector.known(plan.chosen, [lever])
        rows = known.indices if known.count else rows
    # One step may hold too few subjects to be shown.
    if not fitted.spec.privacy:
        rows = rows[fitted.factual.panel.step[rows] == fitted.factual.panel.step[rows[-1]]]
    values = fitted.factual.values[lever][rows]
    if fitted.model.domains[lever].levels:
        return float(np.bincount(values.astype(int)).argmax())
    return float(np.median(values))


def require_shown(fitted: Fitted, lever: str, settings: ArrayLike) -> None:
    """Under `privacy`, a reply names no level that the catalog leaves out."""
    column, shown = fitted.frame.columns[lever], fitted.shown_catalog.columns[lever]
    if np.isin(settings, unshown_levels(column, shown)).any():
        detail = say(
            "The plan would name a level of '{lever}' that too few subjects have had. Allow"
            " only the catalog's levels with a constraint.",
            lever=lever,
        )
        raise InvalidInput(detail, code="group_too_small", pointer="/levers")
