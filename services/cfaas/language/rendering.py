"""Says a structured question in words that `understand` reads back."""

import re
from dataclasses import dataclass
from typing import Any

from cfaas.language.lexicon import FILES
from cfaas.language.tokens import has_han
from cfaas.language.vocabulary import vocabulary_of
from cfaas.schemas.answer import Language
from cfaas.schemas.catalog import Catalog
from cfaas.schemas.common import Comparison, Where, Window
from cfaas.schemas.question import Change, Intervention, Question
from cfaas.schemas.spec import Spec

_FORMULA = re.compile(r"`?(.+?)`?(?: ([-+*]) ([0-9.]+))?")
_DURATION = re.compile(r"([0-9]+)([a-z]*)")


def render(question: Question, catalog: Catalog, language: Language) -> str:
    """What the question asks, without `method` and other settings of how to answer.

    Raises ValueError for what has no words: `assume`, or a formula of several variables.
    """
    return _Speaker(catalog, language).question(question)


@dataclass(frozen=True)
class _Speaker:
    catalog: Catalog
    language: Language

    def say(self, template: str, *words: object) -> str:
        sentences: dict[str, str] = FILES[self.language]["sentences"]
        return sentences[template].format(*words)

    def question(self, question: Question) -> str:
        for field in ("assume", "outlook", "when", "also", "within"):
            if getattr(question, field):
                raise ValueError(f"'{field}' cannot be said in words.")
        if question.aggregate not in (None, "mean", "sum"):
            raise ValueError("That 'aggregate' cannot be said in words.")
        supposed = [
            *self.intervention(question.intervention),
            *(self.say("without", name) for name in question.without or ()),
        ]
        versus = self.intervention(question.versus)
        outcome = self.name(question.outcome) if question.outcome else self.say("result")
        asked = [
            self.say(
                "ask", self.say(str(question.aggregate), outcome) if question.aggregate else outcome
            ),
            *self.scope(question.where, question.window),
            *([self.duration("horizon", question.horizon)] if question.horizon else []),
            *(self.say("group", self.name(column)) for column in question.group_by or ()),
            *([self.duration("every", question.every)] if question.every else []),
        ]
        clauses = [
            *(self.say("ignore", name) for name in question.ignore or ()),
            *([self.say("if", self.say("and").join(supposed))] if supposed else []),
            *(self.say("versus", change) for change in versus),
            " ".join(asked),
        ]
        sentence = self.say("comma").join(clauses) + self.say("end")
        return sentence[0].upper() + sentence[1:]

    def intervention(self, intervention: Intervention | None) -> list[str]:
        return [
            " ".join(
                [
                    self.change(column, change),
                    *self.each(column, change),
                    *self.scope(change.where, change.window),
                ]
            )
            for column, changes in (intervention or {}).items()
            for change in changes
        ]

    def each(self, column: str, change: Change) -> list[str]:
        """A figure for an amount could otherwise be its total."""
        is_amount = column in (*self.catalog.spec.amounts, *vocabulary_of(self.catalog).spending)
        return [self.say("each")] if is_amount and (change.set or change.shift) else []

    def change(self, column: str, change: Change) -> str:
        name = self.name(column)
        if change.set is not None:
            return self.say("set", name, self.value(column, change.set))
        if change.shift is not None:
            return self.say("up" if change.shift >= 0 else "down", name, _number(abs(change.shift)))
        if change.scale is not None:
            percent = round(100 * (change.scale - 1), 6)
            if percent % 1 or percent < -100:
                return self.say("scale", name, _number(change.scale))
            return self.say("up" if percent >= 0 else "down", name, f"{_number(abs(percent))}%")
        found = _FORMULA.fullmatch(change.formula or "")
        if not found or found[1] not in self.catalog.columns:
            raise ValueError(f"The formula '{change.formula}' cannot be said in words.")
        return self.say(f"formula {found[2] or '='}", name, self.name(found[1]), found[3])

    def scope(self, where: Where | None, window: Window | None) -> list[str]:
        phrases = []
        if window and window.start is not None and window.end is not None:
            phrases.append(self.say("between", self.moment(window.start), self.moment(window.end)))
        elif window and window.start is not None:
            phrases.append(self.say("since", self.moment(window.start)))
        elif window and window.end is not None:
            phrases.append(self.say("until", self.moment(window.end)))
        for column, test in (where or {}).items():
            tests = (
                test.model_dump(exclude_none=True) if isinstance(test, Comparison) else {"is": test}
            )
            phrases += [self.test(column, operator, value) for operator, value in tests.items()]
        return phrases

    def test(self, column: str, operator: str, value: Any) -> str:
        values = [
            self.value(column, one) for one in (value if isinstance(value, list) else [value])
        ]
        return self.say(f"where {operator}", self.name(column), self.say("or").join(values))

    def duration(self, template: str, length: int | str) -> str:
        found = _DURATION.fullmatch(str(length))
        if not found:
            raise ValueError(f"'{length}' is not a duration.")
        count, span = found[1], self.say(f"span {found[2] or 'step'}")
        return self.say(template, count, span.removesuffix("s") if count == "1" else span)

    def moment(self, moment: int | str) -> str:
        is_step = isinstance(moment, int) and not 1500 <= moment < 2200
        return self.say("step", moment) if is_step else str(moment)

    def name(self, column: str) -> str:
        return native_name(self.catalog.spec, column, self.language)

    def value(self, column: str, value: Any) -> str:
        if not isinstance(value, str):
            return _number(value)
        variable = self.catalog.spec.variables.get(column)
        return _native(
            [value, *(variable.levels.get(value, []) if variable else [])], self.language
        )


def native_name(spec: Spec, column: str, language: Language) -> str:
    variable = spec.variables.get(column)
    return _native([column, *(variable.aliases if variable else [])], language)


def _native(names: list[str], language: Language) -> str:
    """The first name in the language's own script."""
    fitting = (name for name in names if has_han(name) == (language == "zh"))
    return next(fitting, names[0]).replace("_", " ")


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
