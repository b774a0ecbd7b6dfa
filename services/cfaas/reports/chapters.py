"""What a report says of each scenario, whichever file it goes into."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from cfaas.messages import ITEMS, Language, say
from cfaas.reports.layout import Row, Table
from cfaas.reports.tabulating import (
    JUDGED,
    Result,
    answers_in,
    outcomes_of,
    tables_of,
    warnings_of,
)
from cfaas.schemas.scenarios import Run, ScenarioInfo
from cfaas.schemas.searches import Kind

_CAUSAL = say(
    "The spec names everything that moves both a lever and the outcome. A cause that it leaves out"
    " would bias these figures, and the intervals do not allow for that."
)
_OF_FUTURE = say("The relations that held in the table go on holding, and no unknown event comes.")
_OF_PAST = say(
    "Each row keeps its own noise, and all that the change does not cause stays as it was."
)
_BY_KIND: dict[Kind, str] = {
    "effects": say("An effect is expected from a row's causes, and never uses its own outcome."),
    "policy": say("The gain is measured on rows that did not choose the rules."),
    "explanation": say(
        "The causes add up to the gap. What no variable accounts for is unexplained."
    ),
    "backtest": say("Each origin has its own fit, on the rows up to it."),
}


class Passage(NamedTuple):
    title: str
    lines: Sequence[str]
    is_warning: bool = False


@dataclass(frozen=True, slots=True)
class Chapter:
    name: str
    question: str
    opening: list[Passage]
    """What must be read before the figures."""
    tables: list[Table]
    closing: list[Passage]
    outcomes: list[Row]
    """Its rows for the table that sets scenarios side by side."""


@dataclass(frozen=True, slots=True)
class Report:
    title: str
    context: str
    made_at: datetime
    language: Language
    chapters: list[Chapter]

    @property
    def byline(self) -> str:
        return say("Context {name}, reported {time}", name=self.context, time=_time(self.made_at))

    @property
    def contents(self) -> Passage:
        lines = [
            f"{number}. " + say("{name}: {value}", name=one.name, value=one.question)
            for number, one in enumerate(self.chapters, 1)
        ]
        return Passage(say("Scenarios"), lines)

    @property
    def side_by_side(self) -> Table | None:
        """Of the scenarios that have one answer: questions and optimizations."""
        if sum(bool(chapter.outcomes) for chapter in self.chapters) < 2:
            return None
        rows = [
            Row(f"{number}. {chapter.name} · {row.label}", row.cells)
            for number, chapter in enumerate(self.chapters, 1)
            for row in chapter.outcomes
        ]
        note = say("Each has its own rows, model version and warnings, which its section gives.")
        return Table(say("Side by side"), say("Scenario"), JUDGED, rows, note=note).trimmed()


def chapter_of(scenario: ScenarioInfo, run: Run, question: str) -> Chapter:
    result = run.result
    answer = result if scenario.kind == "counterfactual" else result.get("answer")
    asked = [question]
    if words := scenario.request.get("query"):
        asked.append(say("It was asked as: {words}", words=words))
    found = [result.get("detail"), (answer or result).get("summary")]
    warnings = [*_of_age(scenario, run), *(one["detail"] for one in warnings_of(result))]
    opening = [
        Passage(say("Question"), asked),
        Passage(say("Note"), [scenario.note] if scenario.note else []),
        Passage(say("Answer"), [line for line in found if line]),
        Passage(say("Warnings"), warnings or [say("There are no warnings.")], bool(warnings)),
    ]
    closing = [
        Passage(say("Assumptions"), list(_assumptions(scenario.kind, result))),
        Passage(say("From the pinned result to the latest"), [c.detail for c in scenario.changes]),
        Passage(say("Source"), list(_source(scenario, run, question))),
    ]
    return Chapter(
        scenario.name,
        question,
        [passage for passage in opening if passage.lines],
        tables_of(scenario.kind, result),
        [passage for passage in closing if passage.lines],
        outcomes_of(answer) if answer else [],
    )


def _of_age(scenario: ScenarioInfo, run: Run) -> Iterator[str]:
    if scenario.outdated or not scenario.latest or run.versions != scenario.latest.versions:
        yield say(
            "The model or its memory has changed since this result, which may be out of date."
        )


def _assumptions(kind: Kind, result: Result) -> Iterator[str]:
    asked, parts = result["interpreted"], answers_in(result)
    if kind != "backtest":
        yield _CAUSAL
    if kind in _BY_KIND:
        yield _BY_KIND[kind]
    else:
        yield _OF_FUTURE if asked.get("horizon") else _OF_PAST
    if kind == "backtest" and asked.get("known"):
        yield say("The forecasts were given the levers and conditions that came.")
    if any(part.get("method") == "direction" for part in parts):
        yield say("The deadline passed, so the size of the change is not known.")
    if events := dict.fromkeys(one["name"] for part in parts for one in part.get("anchors", ())):
        yield say("These remembered events bear on it: {names}.", names=ITEMS.join(events))
    yield say("Every interval is a 95% interval.")


def _source(scenario: ScenarioInfo, run: Run, question: str) -> Iterator[str]:
    yield say(
        "Model version {model} and memory version {memory}, run {time}.",
        model=run.model_version,
        memory=run.memory_version,
        time=_time(run.at),
    )
    if scenario.pinned and scenario.pinned.result["id"] == run.result["id"]:
        yield say("This is the pinned result.")
    elif scenario.pinned:
        yield say(
            "This is the latest result. The pinned one is of model version {model}, run {time}.",
            model=scenario.pinned.model_version,
            time=_time(scenario.pinned.at),
        )
    yield say(
        "Scenario {scenario}, answer {answer}.", scenario=scenario.id, answer=run.result["id"]
    )
    if question != run.result["understood"]:
        yield say("The answer's own sentences are in the language in which it was run.")


def _time(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")
