"""A question's `intervention`, `versus` and `assume`, as actions on rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cfaas.engine.fitted import Fitted
from cfaas.engine.formulas import read_formula
from cfaas.engine.privacy import require_large
from cfaas.errors import InvalidInput, json_pointer, suggest
from cfaas.schemas.question import Change, Intervention, Question
from cfaas_compute.scm.formula import Expression, evaluate
from cfaas_compute.scm.interventions import Action, Scenario, Selection


@dataclass(frozen=True, eq=False)
class ChangeReader:
    """`chosen` is the question's own rows, on which a change acts unless it names others."""

    fitted: Fitted
    question: Question
    chosen: Selection

    def actions(self, changes: Intervention | None, field: str) -> tuple[Action, ...]:
        return tuple(
            self.action(name, change, json_pointer(field, name))
            for name in sorted(changes or ())
            for change in (changes or {})[name]
        )

    def action(self, name: str, change: Change, pointer: str) -> Action:
        self._check_changeable(name, pointer)
        on = self._acted(change, pointer)
        if change.set is not None:
            return Action(name, "set", self._allowed(name, change.set, pointer), on)
        if change.formula is not None:
            formula = read_formula(self.fitted.frame, change.formula, pointer, gives=name)
            return Action(name, "formula", formula, on)
        if levels := self.fitted.frame.columns[name].levels:
            raise InvalidInput(
                f"'{name}' takes levels, such as {levels[-1]!r}, so it can be set but not shifted"
                " or scaled.",
                pointer=pointer,
            )
        if change.shift is not None:
            return Action(name, "shift", float(change.shift), on)
        return Action(name, "scale", float(change.scale or 0), on)

    def assumptions(self) -> tuple[Action, ...]:
        if not (assume := self.question.assume):
            return ()
        if self.question.horizon is None:
            raise InvalidInput("'assume' is about the future. Give a 'horizon'.", pointer="/assume")
        future, actions = Selection(self.chosen.span), []
        steps = future.count // self.fitted.factual.panel.units
        for name, given in sorted(assume.items()):
            pointer = json_pointer("assume", name)
            self._check_changeable(name, pointer)
            if self.fitted.spec.variables[name].role == "outcome":
                raise InvalidInput("Only conditions and levers can be assumed.", pointer=pointer)
            if not isinstance(given, list):
                actions.append(Action(name, "set", self._allowed(name, given, pointer), future))
            elif len(given) == steps:
                values = np.array([self._allowed(name, value, pointer) for value in given])
                actions.append(Action(name, "set", values, future))
            else:
                detail = f"The horizon has {steps} steps, and '{name}' has {len(given)} values."
                raise InvalidInput(detail, pointer=pointer)
        return tuple(actions)

    def _check_changeable(self, name: str, pointer: str) -> None:
        spec = self.fitted.spec
        variable = spec.variables.get(name)
        if name == spec.time_column or name in (*spec.time_parts, *spec.entities, *spec.labels):
            detail = f"'{name}' only names rows, so it cannot be changed. Use it in 'where'."
            raise InvalidInput(detail, pointer=pointer)
        if variable is None:
            known = spec.named("lever", "condition", "outcome")
            detail = f"'{name}' is not a variable. {suggest(name, known)}"
            raise InvalidInput(detail, code="unknown_variable", pointer=pointer)

    def _allowed(self, name: str, value: Any, pointer: str) -> float:
        frame, variable = self.fitted.frame, self.fitted.spec.variables[name]
        code = frame.code(name, value, pointer)
        if not frame.columns[name].levels:
            for word, limit, sign in (("min", variable.min, -1), ("max", variable.max, 1)):
                if limit is not None and sign * (code - limit) > 0:
                    detail = f"{value} is past the {word} of '{name}', which is {limit:g}."
                    raise InvalidInput(detail, code="constraint_violated", pointer=pointer)
        return code

    def _acted(self, change: Change, pointer: str) -> Selection:
        if change.where is None and change.window is None:
            return self.chosen
        selector, span = self.fitted.selector, self.chosen.span
        if change.window is not None:
            future = self.question.horizon is not None
            span = selector.window(change.window, f"{pointer}/window", future)
        if change.where is None:
            acted = selector.select(span, self.question.where)
        else:
            acted = selector.select(span, change.where, f"{pointer}/where")
        if not acted.count:
            detail = "No rows match this change's own 'where' and 'window'."
            raise InvalidInput(detail, code="no_rows", pointer=pointer)
        if self.fitted.spec.privacy:
            require_large(selector, acted.indices, "The rows that a change acts on cover")
        return acted


def acted_rows(actions: list[Action]) -> Selection:
    """The rows that any of the actions acts on."""
    if all(action.on is actions[0].on for action in actions):
        return actions[0].on
    start = min(action.on.span.start for action in actions)
    mask = np.zeros(max(action.on.span.stop for action in actions) - start, bool)
    for action in actions:
        mask[action.on.indices - start] = True
    return Selection(slice(start, start + len(mask)), mask)


def check_formula_results(fitted: Fitted, scenario: Scenario) -> None:
    if not (actions := [action for action in scenario.actions if action.kind == "formula"]):
        return
    rows = acted_rows(actions).indices
    forced, _ = scenario.force(fitted.factual, rows)
    for name in {action.name for action in actions}:
        values, levels = forced[name].values, fitted.model.domains[name].levels
        wrong = ~np.isin(values, np.arange(levels)) if levels else ~(np.abs(values) < 1e100)
        if wrong.any():
            raise InvalidInput(
                f"The formula for '{name}' gives no usable value on {wrong.sum():,} rows. Guard"
                " divisions and logarithms with if().",
                code="invalid_formula",
            )
        if fitted.spec.privacy and len(moved := rows[values != fitted.factual.values[name][rows]]):
            require_large(fitted.selector, moved, "The rows that a formula changes cover")


def check_constraints(
    fitted: Fitted, texts: list[str], before: dict[str, Any], after: dict[str, Any]
) -> None:
    """Only a row on which a constraint's own variables changed can break it."""
    for text in texts:
        if broken := _broken_rows(fitted.constraints[text], before, after):
            raise InvalidInput(
                f"The change breaks the constraint '{text}' on {broken:,} rows. Make it smaller,"
                " or leave those rows out with 'where'.",
                code="constraint_violated",
                constraint=text,
            )


def _broken_rows(rule: Expression, before: dict[str, Any], after: dict[str, Any]) -> int:
    with np.errstate(all="ignore"):
        if not np.any(failing := evaluate(rule, after, np) == 0):
            return 0
        moved = {name: after[name] != before[name] for name in rule.names}
        failing = failing & np.any(list(moved.values()), axis=0)
        # Rounding must not decide whether a value that lies on a limit is allowed.
        for hair in (1e-12, -1e-12):
            nudged = {name: after[name] * (1 + hair * rows) for name, rows in moved.items()}
            failing = failing & (evaluate(rule, nudged, np) == 0)
    return int(np.count_nonzero(failing))
