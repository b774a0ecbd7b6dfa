"""Settles whether a figure is a total or is for each row, and whether it is set or added."""

from dataclasses import dataclass
from typing import Any

from cfaas.language.choices import choose
from cfaas.language.names import is_setting
from cfaas.language.statements import WEAK_VERBS, Statement
from cfaas.language.tokens import Unclear
from cfaas.language.units import rounded
from cfaas.language.vocabulary import Vocabulary
from cfaas.messages import say


@dataclass(frozen=True)
class Spread:
    """What the sentence says of how one statement's figure falls on the rows."""

    said: Statement
    vocabulary: Vocabulary
    is_total: bool
    each: float | None
    """For "a week" and its like, what the figure is multiplied by to give one row's."""
    has_period: bool

    def settle(self, changes: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """Both sides of a transfer are read the same way."""
        first = changes[self.said.target]
        how = next((how for how in ("set", "shift") if first.get(how)), None)
        if how is None or self.vocabulary.kind(self.said.target) != "number":
            return changes
        size, how = first[how], self._set_or_shift(how)
        suffix = "_total" if self._is_total(how, size) else ""
        return {
            name: {how + suffix: rounded(value * (self.each or 1))}
            for name, change in changes.items()
            for value in change.values()
        }

    @property
    def _spending_verbs(self) -> set[str]:
        return {word.value for word in self.said.part.says("MEASURE") if word.value}

    def _set_or_shift(self, how: str) -> str:
        said = self.said
        is_into = "target" in said.slots and said.slots["target"].kind == "REFERENCE"
        is_open = is_into or "invest" in self._spending_verbs
        is_goal = said.is_versus or (said.amount and said.amount.marker == "TO_VALUE")
        if how == "set" and is_open and said.verb in WEAK_VERBS and not is_goal:
            doubt = Unclear(said, say("could be a new value or a step"), ["to", "by"])
            return choose(doubt, ["shift", "set"])
        return how

    def _is_total(self, how: str, size: float) -> bool:
        vocabulary, name = self.vocabulary, self.said.target
        if self.each or self.is_total:
            return not self.each
        if vocabulary.role(name) != "lever":
            return False
        declared, is_spent = vocabulary.spec.variables[name].aggregate, bool(self._spending_verbs)
        column = vocabulary.columns.get(name)
        is_large = bool(column and column.high is not None and abs(size) > column.high)
        is_likely = is_large or (is_spent and self.has_period)
        is_open = declared == "sum" or name in vocabulary.spending
        is_open |= not declared and not is_setting(vocabulary.spec, name) and is_spent and is_large
        if not is_open:
            return False
        if declared == "sum" and self.has_period and (is_spent or is_large or how == "shift"):
            return True
        is_level = not self.has_period or self.said.mood == "ASSUME"
        if is_level and not (is_spent or is_large):  # "Set TV to 5,000" names a row's level.
            return False
        reason = say("could be a total or an amount for each row. Say 'in total', or 'a week'")
        return choose(Unclear(self.said, reason), [is_likely, not is_likely])
