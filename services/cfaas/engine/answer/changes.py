"""A question's `intervention` and `versus`, as actions on rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cfaas.engine.answer.keyed import KeyedRows
from cfaas.engine.answer.totals import baseline_values, spread_total
from cfaas.engine.fitted import Fitted
from cfaas.engine.formulas import read_formula
from cfaas.engine.privacy import require_large
from cfaas.errors import InvalidInput, json_pointer, suggest
from cfaas.messages import say
from cfaas.schemas.question import Change, Intervention, Question
from cfaas_compute.effects.rows import broken_rows, clipped_share, moved_rows, unusable_rows
from cfaas_compute.scm.counterfactual import Shifter, Stop
from cfaas_compute.scm.interventions import Action, Kind, PerRow, Scenario
from cfaas_compute.scm.selection import Filter, Selection

MOST_CLIPPED = 0.05
"""The share of a change that bounds may take without its author's leave."""


@dataclass(frozen=True, eq=False)
class ChangeReader:
    """`chosen` is the question's own rows, on which a change acts unless it names others."""

    fitted: Fitted
    question: Question
    chosen: Selection
    earlier: tuple[tuple[Action, ...], ...] = ()
    """The stages before the changes, which give a total its baseline."""

    def actions(self, changes: Intervention | None, field: str) -> tuple[Action, ...]:
        return tuple(
            action
            for name, listed in sorted((changes or {}).items())
            for action in self.actions_on(name, listed, json_pointer(field, name))
        )

    def actions_on(self, name: str, changes: list[Change], pointer: str) -> tuple[Action, ...]:
        found: tuple[Action, ...] = ()
        for change in changes:
            found += (self._action(name, change, pointer, found),)
        return found

    def _action(
        self, name: str, change: Change, pointer: str, before: tuple[Action, ...]
    ) -> Action:
        self._check_changeable(name, pointer)
        on, may_clip = self._acted(change, pointer), bool(change.clip)
        if change.set is not None:
            return Action(name, "set", self._allowed(name, change.set, pointer), on)
        if change.each is not None:
            return self._for_each(name, change, on, f"{pointer}/each")
        if change.formula is not None:
            formula = read_formula(self.fitted.frame, change.formula, pointer, gives=name)
            return Action(name, "formula", formula, on, may_clip)
        if change.is_total and self.fitted.spec.variables[name].role == "outcome":
            detail = say(
                "'{name}' is an outcome, and only what is given has a total to set.", name=name
            )
            raise InvalidInput(detail, pointer=pointer)
        if self.fitted.frame.columns[name].levels:
            raise self._takes_levels(name, pointer)
        if (
            change.is_total
            and self.fitted.frame.lifetime
            and (self.question.within or self.question.horizon)
        ):
            detail = say(
                "The number of rows depends on the change, so it has no total. Set, shift or scale"
                " it."
            )
            raise InvalidInput(detail, pointer=pointer)
        if change.is_total:
            values = baseline_values(self.fitted, Scenario((*self.earlier, before)), name, on)
            total = (
                (change.set_total or 0)
                if change.shift_total is None
                else values.sum() + change.shift_total
            )
            return spread_total(self.fitted, name, values, float(total), on, pointer)
        if change.shift is not None:
            return Action(name, "shift", float(change.shift), on, may_clip)
        return Action(name, "scale", float(change.scale or 0), on, may_clip)

    def _for_each(self, name: str, change: Change, on: Selection, pointer: str) -> Action:
        entries, frame = change.each or [], self.fitted.frame
        kind: Kind = "shift" if entries[0].shift is not None else "scale"
        kind = kind if entries[0].set is None else "set"
        columns = list(entries[0].key)
        if any(getattr(one, kind) is None or one.key.keys() != set(columns) for one in entries):
            detail = say("The entries of 'each' need the same columns and the same kind of change.")
            raise InvalidInput(detail, pointer=pointer)
        if kind != "set" and frame.columns[name].levels:
            raise self._takes_levels(name, pointer)
        groups = KeyedRows.of(self.fitted, on, columns, change.every)
        amounts = np.full(len(groups.keys), np.nan)
        for at, entry in enumerate(entries):
            place = groups.place(entry.key, f"{pointer}/{at}/key")
            if not np.isnan(amounts[place]):
                raise InvalidInput(say("This key is listed twice."), pointer=f"{pointer}/{at}/key")
            given = getattr(entry, kind)
            amounts[place] = self._allowed(name, given, pointer) if kind == "set" else given
        return Action(name, kind, groups.per_row(amounts), on, bool(change.clip))

    def _takes_levels(self, name: str, pointer: str) -> InvalidInput:
        detail = say(
            "'{name}' takes levels, such as {level!r}, so it can be set but not shifted or scaled.",
            name=name,
            level=self.fitted.frame.columns[name].levels[-1],
        )
        return InvalidInput(detail, pointer=pointer)

    def _check_changeable(self, name: str, pointer: str) -> None:
        spec = self.fitted.spec
        variable = spec.variables.get(name)
        if name == spec.time_column or name in (*spec.time_parts, *spec.entities, *spec.labels):
            detail = say(
                "'{name}' only names rows, so it cannot be changed. Use it in 'where'.", name=name
            )
            raise InvalidInput(detail, pointer=pointer)
        if variable is None:
            known = spec.named("lever", "condition", "outcome")
            detail = say("'{name}' is not a variable. {hint}", name=name, hint=suggest(name, known))
            raise InvalidInput(detail, code="unknown_variable", pointer=pointer)

    def _allowed(self, name: str, value: Any, pointer: str) -> float:
        frame, variable = self.fitted.frame, self.fitted.spec.variables[name]
        code = frame.code(name, value, pointer)
        if not frame.columns[name].levels:
            for word, limit, sign in (("min", variable.min, -1), ("max", variable.max, 1)):
                if limit is not None and sign * (code - limit) > 0:
                    detail = say(
                        "{value} is past the {bound} of '{name}', which is {limit:g}.",
                        value=value,
                        bound=word,
                        name=name,
                        limit=limit,
                    )
                    raise InvalidInput(detail, code="constraint_violated", pointer=pointer)
            if variable.role == "lever" and code < self.fitted.model.domains[name].low:
                detail = say(
                    "'{name}' has never been below 0. If it can be, give it a 'min'.", name=name
                )
                raise InvalidInput(detail, code="constraint_violated", pointer=pointer)
        return code

    @cached_property
    def _filters(self) -> tuple[Filter, ...]:
        """The question's own, read once for all the changes that have only a window."""
        return self.fitted.selector.select(self.chosen.span, self.question.where).filters

    def _acted(self, change: Change, pointer: str) -> Selection:
        if change.where is None and change.window is None and change.when is None:
            return self.chosen
        selector, span = self.fitted.selector, self.chosen.span
        if change.window is not None:
            future = span.stop > self.fitted.frame.rows
            span = selector.window(change.window, f"{pointer}/window", future)
        if change.where is None:
            acted = Selection(span, self._filters)
        else:
            acted = selector.select(span, change.where, f"{pointer}/where")
        when = selector.when(change.when or self.question.when, f"{pointer}/when")
        acted = Selection(span, (*acted.filters, *when)) if when else acted
        if not acted.count:
            detail = say("No rows match this change's own 'where' and 'window'.")
            raise InvalidInput(detail, code="no_rows", pointer=pointer)
        if self.fitted.spec.privacy:
            require_large(selector, acted.indices, say("The rows that a change acts on cover"))
        return acted


def check_formula_results(fitted: Fitted, scenario: Scenario) -> None:
    table = fitted.resident.table
    for action in (action for action in scenario.actions if action.kind == "formula"):
        name, levels = action.name, fitted.model.domains[action.name].levels
        wrong = unusable_rows(table, scenario, action, levels)
        if wrong:
            raise InvalidInput(
                say(
                    "The formula for '{name}' gives no usable value on {wrong:,} rows. Guard"
                    " divisions and logarithms with if().",
                    name=name,
                    wrong=wrong,
                ),
                code="invalid_formula",
            )
        if fitted.spec.privacy and len(moved := moved_rows(table, scenario, action)):
            require_large(fitted.selector, moved, say("The rows that a formula changes cover"))


def can_be_clipped(fitted: Fitted, scenario: Scenario, action: Action) -> bool:
    """False where the ends of the variable's range show that no bound is reached."""
    domain, (slope, offset) = fitted.model.domains[action.name], action.line
    if not domain.is_bounded or action.kind == "set":
        return False
    is_uneven = action.kind == "formula" or isinstance(action.amount, PerRow)
    if is_uneven or sum(one.name == action.name for one in scenario.actions) > 1:
        return True
    return not all(
        domain.low <= slope * end + offset <= domain.high for end in fitted.ends(action.name)
    )


def check_bounds(fitted: Fitted, scenario: Scenario) -> None:
    """An answer for a much smaller change than the one asked about would mislead."""
    for action in scenario.actions:
        if action.may_clip or not can_be_clipped(fitted, scenario, action):
            continue
        if (share := clipped_share(fitted.resident.table, scenario, action)) > MOST_CLIPPED:
            domain = fitted.model.domains[action.name]
            raise InvalidInput(
                say(
                    "'{name}' lies between {low:g} and {high:g}, which would take {share:.0%} off"
                    " this change. Make it smaller, give the variable another 'min' or 'max', or"
                    " add 'clip: true' to the change.",
                    name=action.name,
                    low=domain.low,
                    high=domain.high,
                    share=share,
                ),
                code="constraint_violated",
            )


def check_constraints(
    fitted: Fitted,
    texts: list[str],
    arm: Scenario,
    also: Selection,
    shifter: Shifter,
    should_stop: Stop = bool,
) -> None:
    """On the rows that the arm acts on, and `also` on others."""
    for text in texts if arm.actions else ():
        rule = fitted.constraints[text]
        if broken := broken_rows(fitted.resident.table, shifter, arm, rule, also, should_stop):
            raise InvalidInput(
                say(
                    "The change breaks the constraint '{text}' on {broken:,} rows. Make it"
                    " smaller, or leave those rows out with 'where'.",
                    text=text,
                    broken=broken,
                ),
                code="constraint_violated",
                constraint=text,
            )
