"""Scores the parser on sets of sentences that were written with no sight of it.

python -m benchmarks.sentences [SET ...]
"""

import json
import sys
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binomtest

from cfaas.errors import InvalidInput
from cfaas.language import route
from cfaas.language.vocabulary import vocabulary_of
from cfaas.schemas.catalog import Catalog
from cfaas.schemas.question import Question
from cfaas_compute.scm.formula import evaluate, parse

BLIND = Path(__file__).parents[1] / "tests/services/language/blind"
Fields = dict[str, Any]

_HOURS = {"h": 1, "d": 24, "w": 168}
_MONTHS = {"mo": 1, "y": 12}
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_DEFAULTS = {"vary": "set", "origins": 4, "known": False, "depth": 3, "extrapolate": False}
_UNORDERED = ("levers", "also", "group_by", "per", "using", "without", "options")
_TESTS = {
    "gt": lambda a, b: a > b,
    "gte": lambda a, b: a >= b,
    "lt": lambda a, b: a < b,
    "lte": lambda a, b: a <= b,
    "ne": lambda a, b: a not in _listed(b),
}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _passes(value: Any, test: Any) -> bool:
    if isinstance(test, dict):
        return all(_TESTS[how](value, bound) for how, bound in test.items())
    return value in _listed(test)


def _after(moment: datetime, length: str, times: int = 1) -> datetime:
    unit = length.lstrip("0123456789")
    count = int(length.removesuffix(unit)) * times
    if unit in _HOURS:
        return moment + timedelta(hours=count * _HOURS[unit])
    year, month = divmod(moment.year * 12 + moment.month - 1 + count * _MONTHS[unit], 12)
    return datetime(year, month + 1, 1) + (moment - moment.replace(day=1, hour=0))


@dataclass(frozen=True)
class Table:
    """Puts requests on one table into a form in which those that mean the same are equal."""

    catalog: Catalog

    @classmethod
    def of(cls, table: Fields) -> "Table":
        columns = {}
        for name, column in table["columns"].items():
            kind = table["spec"]["variables"].get(name, {}).get("kind")
            columns[name] = column | {
                "kind": kind or ("category" if "levels" in column else "number")
            }
        timeline = table["timeline"] and table["timeline"] | {"max_horizon": 1000}
        catalog = {"spec": table["spec"], "rows": 10_000, "columns": columns, "timeline": timeline}
        return cls(Catalog.model_validate(catalog))

    @cached_property
    def steps(self) -> tuple[list[datetime], int]:
        """With two years of future, and how many of them are past."""
        timeline = self.catalog.timeline
        assert timeline is not None
        first, last = (datetime.fromisoformat(str(end)) for end in (timeline.first, timeline.last))
        steps, end = [first], last + timedelta(days=740)
        while steps[-1] < end:
            steps.append(_after(first, str(timeline.step), len(steps)))
        return steps, sum(step <= last for step in steps)

    def times(self, fields: Fields) -> Any:
        if not self.catalog.timeline:
            return None
        steps, past = self.steps
        window, horizon = fields.get("window") or {}, fields.get("horizon")
        start, end = window.get("start"), window.get("end")
        first = datetime.fromisoformat(start) if start else steps[0]
        stop = steps[past]
        if end:
            stop = datetime.fromisoformat(end) + timedelta(
                days=len(end) == 10, seconds=len(end) > 10
            )
        if horizon and not window:
            first = steps[past]
            is_count = isinstance(horizon, int)
            stop = steps[past + horizon] if is_count else _after(first, horizon)
        chosen = [step for step in steps if first <= step < stop]
        for part, test in (fields.get("when") or {}).items():
            chosen = [
                step
                for step in chosen
                if _passes(
                    _WEEKDAYS[step.weekday()] if part == "weekday" else getattr(step, part), test
                )
            ]
        return (str(chosen[0]), str(chosen[-1]), len(chosen)) if chosen else ()

    def rows(self, fields: Fields) -> Fields:
        where: Fields = {}
        for name, test in (fields.get("where") or {}).items():
            levels = self.catalog.columns[name].levels if name in self.catalog.columns else []
            where[name] = [one for one in levels if _passes(one, test)] if levels else test
        return {"where": where, "times": self.times(fields)}

    def change(self, change: Any, fields: Fields) -> Fields:
        given = change if isinstance(change, dict) else {"set": change}
        own = {name: given[name] for name in ("where", "window", "when") if name in given}
        how = {name: _rounded(its) for name, its in given.items() if name not in own}
        if "formula" in how:
            how["formula"] = _value_of(how["formula"])
        return how | self.rows(fields | own)

    def canonical(self, kind: str, request: Fields) -> Fields:
        spec, finals = self.catalog.spec, vocabulary_of(self.catalog).finals
        fields = {name: its for name, its in request.items() if its != _DEFAULTS.get(name)}
        outcome = fields.setdefault("outcome", finals[0] if len(finals) == 1 else None)
        if outcome and fields.get("aggregate") == (spec.variables[outcome].aggregate or "mean"):
            del fields["aggregate"]
        if kind in ("contribution", "exploration"):
            fields.setdefault("levers", spec.named("lever"))
        if kind == "contribution" and set(fields["levers"]) == set(
            vocabulary_of(self.catalog).spending
        ):
            fields["levers"] = spec.named("lever")  # Only these have a return.
        if kind == "policy":
            fields.pop("goal", None)  # The labels were written before a policy had one.
        if kind == "exploration":
            fields.setdefault("goal", "max")
        if kind == "counterfactual" and not fields.get("intervention") and "assume" in fields:
            fields["intervention"] = fields.pop("assume")  # Either gives the forecast asked for.
        if not fields.get("intervention") and "versus" in fields:
            fields["intervention"] = fields.pop("versus")  # The same two figures, the other way.
        for name in ("intervention", "versus", "grid"):
            fields[name] = {
                column: [
                    [self.change(one, request) for one in _listed(each)]
                    for each in (changes if name == "grid" else [changes])
                ]
                for column, changes in (fields.get(name) or {}).items()
            }
        if "against" in fields:
            fields["against"] = self.rows(request | fields["against"])
        fields |= {
            name: sorted(_listed(fields[name]), key=str) for name in _UNORDERED if name in fields
        }
        rules = fields.pop("constraints", [])
        fields["constraints"] = sorted(rule.replace("=", "").replace(" ", "") for rule in rules)
        fields["every"] = {"7d": "1w", "12mo": "1y", "1q": "3mo"}.get(
            fields.get("every", ""), fields.get("every")
        )
        for name in ("business_context", "language", "window", "when", "horizon"):
            fields.pop(name, None)
        return fields | self.rows(request) | {"kind": kind}


def _rounded(value: Any) -> Any:
    return float(f"{value:.4g}") if isinstance(value, float) else value


def _value_of(formula: str) -> Any:
    """At one arbitrary point, where formulas that are written differently agree."""
    rule = parse(formula)
    point = {name: 1 + sum(map(ord, name)) % 97 / 7 for name in rule.names}
    return _rounded(float(evaluate(rule, point, np)))


def grade(table: Table, sentence: Fields) -> tuple[str, Any]:
    """The grade, and what the parser said."""
    is_clear = sentence["kind"] != "unclear"
    label = is_clear and table.canonical(sentence["kind"], sentence["request"])
    try:
        said = route(Question(business_context="c", query=sentence["text"]), table.catalog)[0]
    except InvalidInput as refusal:
        offered = [(one["kind"], one["request"]) for one in refusal.extra["suggestions"]]
        if not is_clear:
            return "rightly refused", refusal.detail
        is_offered = any(table.canonical(*one) == label for one in offered)
        return "suggested" if is_offered else "refused", (refusal.detail, offered[:1])
    is_right = table.canonical(said.kind, said.fields) == label
    return "understood" if is_right else "misread", (said.kind, said.fields)


def graded(name: str) -> list[tuple[Fields, str, Any]]:
    """A reading in `overruled.json` counts as understood, whatever its label says."""
    document = json.loads((BLIND / f"{name}.json").read_text("utf-8"))
    overruled = json.loads((BLIND / "overruled.json").read_text("utf-8"))
    tables = {name: Table.of(table) for name, table in document["tables"].items()}
    found = []
    for sentence in document["sentences"]:
        result, said = grade(tables[sentence["table"]], sentence)
        if result in ("misread", "refused") and (other := overruled.get(sentence["text"])):
            result, said = grade(tables[sentence["table"]], sentence | other)
        found.append((sentence, result, said))
    return found


def _share(count: int, total: int) -> str:
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{count} of {total}, {count / total:.1%} ({low:.1%} to {high:.1%})"


def main() -> None:
    for name in sys.argv[1:] or sorted(path.stem for path in BLIND.glob("set*.json")):
        found = graded(name)
        for sentence, result, said in sorted(found, key=lambda one: one[1]):
            if result in ("misread", "refused", "suggested"):
                label = sentence["kind"], sentence["request"], sentence.get("note", "")
                print(f"{result}: {sentence['text']}\n  said {said}\n  label {label}")
        counts = Counter(result for _, result, _ in found)
        clear = sum(sentence["kind"] != "unclear" for sentence, _, _ in found)
        print(name, dict(counts))
        print("Misread:", _share(counts["misread"], len(found)))
        print("Understood:", _share(counts["understood"], clear))
        print("Or suggested:", _share(counts["understood"] + counts["suggested"], clear))


if __name__ == "__main__":
    main()
