"""A search's question, and the same question with some levers moved."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from cfaas.engine.answer.changes import ChangeReader, acted_rows, check_formula_results
from cfaas.engine.answer.estimate import approximate, roll_out
from cfaas.engine.answer.resolve import ResolvedQuestion, check_lever_constraints
from cfaas.errors import InvalidInput, suggest
from cfaas.schemas.answer import Finding
from cfaas.schemas.question import Change, Intervention, Question
from cfaas_compute.arrays import Ints
from cfaas_compute.scm.counterfactual import Exact
from cfaas_compute.searches.batch import with_member

Stop = Callable[[], bool]


def starting_plan(
    question: Question, resolve: Callable[[Question], ResolvedQuestion]
) -> ResolvedQuestion:
    """Its intervention may break a constraint, which the searched levers may yet mend."""
    plan = resolve(question.model_copy(update={"intervention": None}))
    return varied(plan, question.intervention) if question.intervention else plan


def varied(plan: ResolvedQuestion, changes: Intervention) -> ResolvedQuestion:
    """`plan` with more changes in its intervention. Constraints are not checked."""
    actions = ChangeReader(plan.fitted, plan.question, plan.chosen).actions(changes, "intervention")
    intervention = (plan.question.intervention or {}) | changes
    return replace(
        plan,
        question=plan.question.model_copy(update={"intervention": intervention}),
        arms=(plan.arms[0], with_member(plan.arms[1], (actions,))),
    )


def moving(plan: ResolvedQuestion, levers: Iterable[str], pointer: str) -> ResolvedQuestion:
    """A plan with the dimensions and rows that any setting of `levers` has."""
    spec, columns, changes = plan.fitted.spec, plan.fitted.frame.columns, {}
    for name in levers:
        if name not in spec.variables:
            detail = f"'{name}' is not a lever. {suggest(name, spec.named('lever'))}"
            raise InvalidInput(detail, code="unknown_variable", pointer=pointer)
        if (role := spec.variables[name].role) != "lever":
            detail = f"A search moves only levers, and the role of '{name}' is {role}."
            raise InvalidInput(detail, code="not_a_lever", pointer=pointer)
        if name in (plan.question.intervention or ()):
            detail = f"'{name}' is both searched and in the intervention. Take it out of one."
            raise InvalidInput(detail, pointer=pointer)
        levels = columns[name].levels
        changes[name] = [Change(set=levels[0]) if levels else Change(shift=0.0)]
    return varied(plan, changes)


def answer(plan: ResolvedQuestion, should_stop: Stop) -> Finding:
    """What the question would get on its own, with every check."""
    fitted = plan.fitted
    if should_stop():
        raise TimeoutError
    check_formula_results(fitted, plan.arms[1])
    check_lever_constraints(fitted, plan.arms[1])
    finding = None if plan.question.method == "exact" else approximate(fitted, plan)
    return finding or roll_out(fitted, plan, should_stop)


def exactly(plan: ResolvedQuestion, should_stop: Stop) -> Exact:
    from cfaas_compute.device import Compiled

    return Exact(plan.fitted.factual, evaluator=Compiled(plan.fitted.factual, should_stop))


def constraints_at_stake(plan: ResolvedQuestion) -> list[str]:
    """Those of the spec that the intervention can break."""
    lags, changed = plan.fitted.model.lags, plan.arms[1].changed
    return [
        text
        for text, rule in plan.fitted.constraints.items()
        if any(not changed.isdisjoint(lags[name]) for name in rule.names)
    ]


def constrained_rows(plan: ResolvedQuestion) -> Ints:
    return np.union1d(acted_rows(plan.arms[1].actions).indices, plan.chosen.indices)


def current_value(plan: ResolvedQuestion, lever: str) -> float:
    """Its median or commonest level at the latest step of the chosen rows."""
    fitted, rows = plan.fitted, plan.chosen.indices
    if lever in fitted.frame.missing and plan.question.horizon is None:
        known = fitted.selector.known(plan.chosen, [lever])
        rows = known.indices if known.count else rows
    # One step may hold too few subjects to be shown.
    if not fitted.spec.privacy:
        rows = rows[fitted.factual.panel.step[rows] == fitted.factual.panel.step[rows[-1]]]
    values = fitted.factual.values[lever][rows]
    if fitted.model.domains[lever].levels:
        return float(np.bincount(values.astype(int)).argmax())
    return float(np.median(values))
