"""Says a request back in a sentence: what changes, in total or for each row, where and when."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from cfaas.language.rendering import native_name
from cfaas.messages import CLAUSES, ITEMS, Language, Message, say, template, translate
from cfaas.schemas.catalog import Catalog

Fields = Mapping[str, Any]

MOST_LISTED = 8
_BOTH = Message.of({"en": " and ", "zh": "且"})
_TESTS = {
    "is": template("{name} is {value}"),
    "ne": template("{name} is not {value}"),
    "gt": template("{name} is above {value}"),
    "gte": template("{name} is at least {value}"),
    "lt": template("{name} is below {value}"),
    "lte": template("{name} is at most {value}"),
}
_CHANGES = {
    "set": template("{name} is {value} in each row"),
    "shift": template("{name} changes by {value} in each row"),
    "scale": template("{name} is multiplied by {value}"),
    "set_total": template("{name} is {value} in total"),
    "shift_total": template("{name} changes by {value} in total"),
    "formula": template("{name} is {value} in each row"),
    "each": template("{name} has its own setting in each of {value} groups"),
}
_AGGREGATES = {
    "sum": template("total {outcome}"),
    "mean": template("average {outcome}"),
    "max": template("the highest {outcome}"),
    "min": template("the lowest {outcome}"),
}
_TIME_PARTS = {
    "weekday": template("the weekday"),
    "hour": template("the hour"),
    "day": template("the day of the month"),
    "month": template("the month"),
}
_ASKS = {
    "counterfactual": template("What is {outcome}, {rows}{rest}?"),
    "contribution": template("What do {levers} add to {outcome}, {rows}{rest}?"),
    "optimization": template("Which settings of {levers} make {outcome} {goal}, {rows}{rest}?"),
    "exploration": template("Which of {levers} does most to make {outcome} {goal}, {rows}{rest}?"),
    "sweep": template("What is {outcome} in each scenario, {rows}{rest}?"),
    "effects": template("Whose {outcome} changes, and by how much, {rows}{rest}?"),
    "policy": template("Who should get {levers} to make {outcome} {goal}, {rows}{rest}?"),
    "explanation": template("Why does {outcome}, {rows}, differ from {reference}{rest}?"),
    "backtest": template("How well was {outcome} forecast {ahead} ahead, {rows}{rest}?"),
}
_ASIDES = {
    "without": template("if there had been no {value}"),
    "ignore": template("ignoring {value}"),
    "assume": template("with the given values of {value}"),
    "within": template("within {value} of each one's start"),
    "group_by": template("by {value}"),
    "per": template("for each {value}"),
    "every": template("for every {value}"),
    "budget": template("spending at most {value} in total"),
    "max_change": template("moving each by at most {value} of itself"),
    "constraints": template("subject to {value}"),
    "capacity": template("for at most {value} rows"),
    "options": template("choosing among {value}"),
    "using": template("by rules on {value}"),
    "origins": template("from {value} origins"),
}
_SETTINGS = {
    ("outlook", "last_year"): template("with levers as they were a year before"),
    ("outlook", "last"): template("with levers as they last were"),
    ("vary", "total"): template("where each setting is a total"),
    ("vary", "scale"): template("where each setting is a factor"),
    ("vary", "shift"): template("where each setting is a step"),
    ("known", True): template("knowing the levers and conditions that came"),
}


def restate(kind: str, fields: Fields, catalog: Catalog, language: Language) -> str:
    """`fields` is a request as JSON holds it, with each change in its long form."""
    words = _Words(catalog, language)
    levers = fields.get("levers") or ([fields["lever"]] if "lever" in fields else [])
    goal, is_backtest = fields.get("goal", "max"), kind == "backtest"
    reference = say("what is usual")
    if against := fields.get("against"):
        reference = say("that {rows}", rows=words.rows({**fields, **against}))
    said = say(
        _ASKS[kind],
        outcome=words.outcome(fields),
        rows=words.rows({**fields, "horizon": None} if is_backtest else fields),
        rest=CLAUSES.join(["", *words.rest(fields)]),
        levers=words.listed(map(words.name, levers)) or say("the levers"),
        goal=_goal(goal),
        reference=say("its forecast") if fields.get("answer") else reference,
        ahead=_length(fields.get("horizon")),
    )
    return translate(said, language)


def _goal(goal: Any) -> str:
    if isinstance(goal, Mapping):
        return say("equal to {target}", target=_figure(goal["target"]))
    return say("highest") if goal == "max" else say("lowest")


def _length(length: Any) -> str:
    return say("{count} steps", count=length) if isinstance(length, int) else str(length)


def _figure(value: Any, sign: str = "") -> str:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return f"{value:{sign},.10g}" if is_number else str(value)


@dataclass(frozen=True)
class _Words:
    catalog: Catalog
    language: Language

    def name(self, column: str) -> str:
        return (
            native_name(self.catalog.spec, column, self.language)
            if self.language != "en"
            else column
        )

    def listed(self, values: Iterable[str]) -> Message:
        said = list(values)
        more = [say("{count} more", count=len(said) - MOST_LISTED)] * (len(said) > MOST_LISTED)
        return ITEMS.join([*said[:MOST_LISTED], *more])

    def value(self, value: Any) -> str:
        return (
            self.listed(map(_figure, value)) if isinstance(value, list | dict) else _figure(value)
        )

    def outcome(self, fields: Fields) -> str:
        named = [fields["outcome"]] if fields.get("outcome") else []
        outcome = self.listed(map(self.name, [*named, *fields.get("also", ())])) or say(
            "the outcome"
        )
        aggregate = fields.get("aggregate")
        if isinstance(aggregate, Mapping):
            return say(
                "the {level:g} quantile of {outcome}", level=aggregate["quantile"], outcome=outcome
            )
        return say(_AGGREGATES[aggregate], outcome=outcome) if aggregate else outcome

    def rows(self, fields: Fields) -> str:
        whose = self._tests(fields)
        said: list[str] = [
            say("for rows where {tests}", tests=whose) if whose else say("for all rows")
        ]
        if horizon := fields.get("horizon"):
            said.append(say("over the next {length}", length=_length(horizon)))
        elif self.catalog.timeline:
            said.append(self._period(fields.get("window") or {}))
        return ITEMS.join(said)

    def _period(self, window: Fields) -> str:
        timeline = self.catalog.timeline
        assert timeline is not None
        start, end = window.get("start", timeline.first), window.get("end", timeline.last)
        return say("from {start} to {end}", start=start, end=end)

    def _tests(self, fields: Fields) -> Message:
        tested = [(self.name(name), test) for name, test in (fields.get("where") or {}).items()]
        tested += [
            (say(_TIME_PARTS[part]), test) for part, test in (fields.get("when") or {}).items()
        ]
        return _BOTH.join(
            say(_TESTS[how], name=name, value=self.value(value))
            for name, test in tested
            for how, value in (test.items() if isinstance(test, Mapping) else [("is", test)])
        )

    def rest(self, fields: Fields) -> Iterator[str]:
        if changes := self._changes(fields.get("intervention")):
            yield say("if {changes}", changes=changes)
        for name, values in (fields.get("grid") or {}).items():
            yield say(
                "trying in turn: {changes}",
                changes=self.listed(self._change(name, one) for one in values),
            )
        if changes := self._changes(fields.get("versus")):
            yield say("against a baseline where {changes}", changes=changes)
        for field, text in _ASIDES.items():
            if value := fields.get(field):
                is_table = field == "assume" and isinstance(value, list)
                yield say(text, value=self.value(value[0] if is_table else value))
        yield from (
            say(text) for (field, value), text in _SETTINGS.items() if fields.get(field) == value
        )

    def _changes(self, intervention: Fields | None) -> Message:
        return self.listed(self._change(name, its) for name, its in (intervention or {}).items())

    def _change(self, name: str, change: Any) -> str:
        if isinstance(change, list):
            return say(", and then ").join(self._change(name, one) for one in change)
        given = change if isinstance(change, Mapping) else {"set": change}
        how = next(how for how in _CHANGES if given.get(how) is not None)
        amount = len(given[how]) if how == "each" else given[how]
        value = _figure(amount, "+" if how.startswith("shift") else "")
        variable = self.catalog.spec.variables.get(name)
        if variable and variable.unit and how not in ("scale", "formula", "each"):
            value += f" {variable.unit}"
        said = say(_CHANGES[how], name=self.name(name), value=value)
        if tests := self._tests(given):
            said = say("{change} (only where {tests})", change=said, tests=tests)
        if given.get("window") and self.catalog.timeline:
            said = say(
                "{change} (only {period})", change=said, period=self._period(given["window"])
            )
        return said
