"""Each kind of result as tables, the main one first. A result is read as JSON holds it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from cfaas.messages import say
from cfaas.reports.layout import Cell, Chart, Column, Row, Table
from cfaas.schemas.searches import Kind

Result = Mapping[str, Any]

_VERDICTS = {
    "increase": say("Rises"),
    "decrease": say("Falls"),
    "no_effect": say("No effect"),
    "cannot_tell": say("Cannot tell"),
}
_STATUSES = {
    "optimal": say("Optimal"),
    "infeasible": say("Infeasible"),
    "not_converged": say("Not converged"),
}
_CAUSES = {
    "lever": say("Lever"),
    "condition": say("Condition"),
    "outcome": say("Outcome"),
    "event": say("Event"),
    "calendar": say("Calendar"),
    "trend": say("Trend"),
    "mix": say("Mix of rows"),
    "unexplained": say("Unexplained"),
}
_SOURCES = {
    "assume": say("As given"),
    "usual": say("Its usual course"),
    "last": say("As in the last row"),
    "last_year": say("As a year before"),
    "forecast": say("Forecast"),
    "calendar": say("Calendar"),
}
_LEVELS = {"low": say("low"), "current": say("current"), "high": say("high")}
_CHANGES = {
    "set": "= {}",
    "formula": "= {}",
    "shift": "{:+,.10g}",
    "scale": "× {:,.10g}",
    "set_total": "Σ = {:,.10g}",
    "shift_total": "Σ {:+,.10g}",
}
_BASELINE, _WHAT_IF, _CHANGE = (
    Column(say("Baseline")),
    Column(say("What if")),
    Column(say("Change")),
)
_ROWS, _OUTCOME, _LEVER = Column(say("Rows")), say("Outcome"), say("Lever")
_SURE, _SPEND = Column(say("The gain is sure"), "verdict"), Column(say("Spend"))
_MARGINAL = Column(say("Marginal ROI"))
_SETTINGS = {
    "set": say("Setting"),
    "shift": say("Added"),
    "scale": say("Multiplied by"),
    "total": say("Total"),
}
FIGURES = (_BASELINE, _WHAT_IF, _CHANGE, Column(say("Change in percent"), "percent"))
JUDGED = (*FIGURES, Column(say("Verdict"), "verdict"))
_OF_CHANGE, _OF_FIRST = Chart("bars", [2]), Chart("bars", [0])


def tables_of(kind: Kind, result: Result) -> list[Table]:
    return [table.trimmed() for table in _TABULATORS[kind](result) if table.rows]


def outcomes_of(answer: Result) -> list[Row]:
    """A row of `JUDGED` for each outcome."""
    parts = [answer, *(answer.get("also") or {}).values()]
    return [Row(_outcome(part), _judged(part, answer)) for part in parts]


def answers_in(result: Result) -> list[Result]:
    """The result, and the parts of it that have warnings and assumptions of their own."""
    parts = [result, result.get("answer"), *result.get("scenarios", ()), *result.get("items", ())]
    return [part for part in parts if part]


def warnings_of(result: Result) -> list[Result]:
    """Each once, though many of a search's answers may repeat it."""
    found = (one for part in answers_in(result) for one in part.get("warnings", ()))
    return list({one["detail"]: one for one in found}.values())


def _answer(answer: Result) -> Iterator[Table]:
    outcomes = outcomes_of(answer)
    # Outcomes have units of their own, so one axis cannot hold several.
    yield Table(say("Result"), _OUTCOME, JUDGED, outcomes)
    is_changed = _is_changed(answer)
    levels = [Row(_BASELINE.title, outcomes[0].cells[:1])]
    levels += [Row(_WHAT_IF.title, outcomes[0].cells[1:2])] if is_changed else []
    levels += [Row(_CHANGE.title, outcomes[0].cells[2:3])] if is_changed else []
    groups, name = answer["groups"], _outcome(answer)
    yield Table(name, say("Figure"), [Column(name)], levels, _OF_FIRST, is_repeat=True)
    if later := answer.get("afterwards"):
        rows = [Row(name, [_estimate(later)])]
        yield Table(say("Carried past the last step"), _OUTCOME, [_CHANGE], rows)
    if lost := answer.get("lost"):
        yield Table(say("Lost to the cap"), _OUTCOME, FIGURES, [Row(lost["outcome"], _five(lost))])
    rows = [Row(_key(one["key"]), [*_five(one, answer), Cell(one["rows"])]) for one in groups]
    heading = ", ".join(groups[0]["key"]) if groups else ""
    chart = _OF_CHANGE if is_changed else _OF_FIRST
    yield Table(say("By group"), heading, [*FIGURES, _ROWS], rows, chart)
    rows = [Row(str(one["time"]), _five(one, answer)) for one in answer.get("series") or ()]
    yield Table(say("Over time"), say("Time"), FIGURES, rows, Chart("lines", [0, 1]))
    rows = [Row(one["variable"], [Cell(one["delta"])]) for one in answer.get("shares") or ()]
    yield Table(say("Each variable's part"), say("Variable"), [_CHANGE], rows * (len(rows) > 1))
    both, lines = [_BASELINE, _WHAT_IF], Chart("lines", [0, 1])
    steps = answer.get("survival") or ()
    rows = [Row(one["step"], _cells(one, "baseline", "intervention")) for one in steps]
    yield Table(say("The share that is still there"), say("Step"), both, rows, lines)
    if spread := answer.get("distribution"):
        points = zip(spread["levels"], spread["baseline"], spread["intervention"], strict=True)
        rows = [Row(level, [Cell(old), Cell(new)]) for level, old, new in points]
        title = say("The distribution of {name}", name=spread["outcome"])
        yield Table(title, say("Quantile"), both, rows, lines)
    yield _assumed(answer)


def _assumed(answer: Result) -> Table:
    columns = [Column(say("Mean")), Column(say("Total")), Column(say("Level"), "text")]
    rows = [
        Row(name, [*_cells(its, "mean", "sum", "level"), Cell(_SOURCES[its["source"]])])
        for name, its in (answer.get("assumed") or {}).items()
    ]
    columns.append(Column(say("Source"), "text"))
    return Table(say("What the forecast assumes"), say("Variable"), columns, rows)


def _sweep(result: Result) -> Iterator[Table]:
    levers = result["interpreted"]["grid"]

    def label(answer: Result) -> str:
        changes = answer["interpreted"]["intervention"]
        return "; ".join(f"{name} {_changes(changes.get(name, []))}" for name in levers)

    yield from _answers(result["scenarios"], label)


def _exploration(result: Result) -> Iterator[Table]:
    def label(trial: Result) -> str:
        # A numeric level moves with history, so it is known by its name, and its value is a cell.
        level = _LEVELS.get(trial["level"], _text(trial["value"]))
        return say("{name}: {value}", name=trial["lever"], value=level)

    yield from _answers(result["scenarios"], label, with_value=True)
    rows = [Row(one["lever"], _cells(one, "value", "detail")) for one in result["refused"]]
    skipped = say("The plan's credits did not reach it.")
    rows += [Row(lever, [Cell(None), Cell(skipped)]) for lever in result["skipped"]]
    columns = [Column(say("Setting")), Column(say("Reason"), "text")]
    yield Table(say("Not tried"), _LEVER, columns, rows)


def _answers(
    answers: list[Result], label: Callable[[Result], str], *, with_value: bool = False
) -> Iterator[Table]:
    labels = list(map(label, answers))
    columns, heading = [*JUDGED, Column(say("Setting"))], say("Scenario")
    for outcome in zip(*map(outcomes_of, answers), strict=True):
        rows = [
            Row(name, [*row.cells, *_cells(one if with_value else {}, "value")])
            for name, row, one in zip(labels, outcome, answers, strict=True)
        ]
        yield Table(str(outcome[0].label), heading, columns, rows, _OF_CHANGE)
    rows = [
        Row(f"{name}; {_key(group['key'])}", _five(group))
        for name, one in zip(labels, answers, strict=True)
        for group in one["groups"]
    ]
    yield Table(say("By group"), heading, FIGURES, rows)
    yield from map(_assumed, answers[:1])


def _optimization(result: Result) -> Iterator[Table]:
    answer, gain = result["answer"], result["gain"] or {}
    delta = answer and answer["delta"]
    if delta is not None and answer.get("afterwards"):
        delta += answer["afterwards"]["delta"]
    status, sure = Cell(_STATUSES[result["status"]]), _whether(gain.get("sure"))
    cells = [status, Cell(delta, gain["interval"]) if gain else Cell(None), sure]
    columns = [Column(say("Status"), "verdict"), Column(say("Gain")), _SURE]
    note = say("The gain's interval allows for its being the best of many that were tried.")
    rows = [Row(_outcome(answer or result["interpreted"]), cells)]
    yield Table(say("The search"), _OUTCOME, columns, rows, note=note if gain else None)
    rows = [
        Row(lever, [_cell(value), *map(Cell, result["bounds"].get(lever, (None, None)))])
        for lever, value in (result["settings"] or {}).items()
    ]
    setting = Column(_SETTINGS[result["interpreted"].get("vary", "set")])
    columns = [setting, Column(say("Searched from")), Column(say("Searched to"))]
    yield Table(say("Settings"), _LEVER, columns, rows)
    before, after = Column(say("Before")), Column(say("In the plan"))
    rows = [
        Row(f"{_key(one['key'])}; {lever}", [_cell(one["before"].get(lever)), _cell(value)])
        for one in result["plan"]
        for lever, value in one["settings"].items()
    ]
    yield Table(say("The plan for each group"), say("Group"), [before, setting], rows)
    rows = [
        Row(one["lever"], _cells(one, "before", "after", "marginal_roi"))
        for one in result["channels"]
    ]
    yield Table(say("Totals"), _LEVER, [before, after, _MARGINAL], rows, Chart("bars", [1]))
    rows = [
        Row(one["budget"], [*_cells(one, "spend", "outcome"), _estimate(one)])
        for one in result["curve"]
    ]
    columns = [_SPEND, Column(_OUTCOME), _CHANGE]
    yield Table(say("The best plan by budget"), say("Budget"), columns, rows, Chart("lines", [2]))
    yield from _answer(answer) if answer else ()


def _contribution(result: Result) -> Iterator[Table]:
    items, title = result["items"], _outcome(result)
    rows = [Row(one["lever"], _cells(one, "elasticity")) for one in items]
    note = say("An elasticity is the outcome's change in percent, for 1% more of the lever.")
    yield Table(title, _LEVER, [Column(say("Elasticity"))], rows, _OF_FIRST, note)
    rows = [
        Row(one["lever"], _cells(one, "spend", "contribution", "roi", "marginal_roi"))
        for one in items
        if one["spend"] is not None or one["contribution"] is not None
    ]
    columns = [_SPEND, Column(say("Contribution")), Column(say("ROI")), _MARGINAL]
    note = say("A contribution is what switching the lever off would lose.")
    yield Table(say("Returns"), _LEVER, columns, rows, Chart("bars", [2]), note)


def _backtest(result: Result) -> Iterator[Table]:
    errors = [Column(say("Mean absolute error")), Column(say("The naive forecast's error"))]
    columns = [*errors, Column(say("Intervals that held"), "percent")]
    columns.append(Column(say("Beats the naive forecast"), "verdict"))
    cells = [*_cells(result, "error", "naive_error"), Cell(100 * result["coverage"])]
    cells.append(_whether(result["error"] < result["naive_error"]))
    yield Table(say("Result"), _OUTCOME, columns, [Row(_outcome(result), cells)])
    three = [Column(say("Forecast")), Column(say("Actual")), Column(say("Naive forecast"))]
    rows = [
        Row(
            str(one["origin"]),
            [_estimate(one, "forecast"), *_cells(one, "actual", "naive", "error", "naive_error")],
        )
        for one in result["origins"]
    ]
    yield Table(say("By origin"), say("Origin"), [*three, *errors], rows)
    steps = (step for one in result["origins"] for step in one["steps"])
    rows = [Row(str(one["time"]), _cells(one, "forecast", "actual", "naive")) for one in steps]
    yield Table(say("Over time"), say("Time"), three, rows, Chart("lines", [1, 0, 2]))


def _explanation(result: Result) -> Iterator[Table]:
    columns = [Column(say("Actual")), Column(say("Reference")), Column(say("Gap"))]
    columns += [Column(say("Usual gaps from")), Column(say("Usual gaps to"))]
    cells = [*_cells(result, "actual", "reference", "gap")]
    cells += [*map(Cell, result["ordinary"] or (None, None)), _whether(result["unusual"])]
    columns.append(Column(say("Unusual"), "verdict"))
    yield Table(say("Result"), _OUTCOME, columns, [Row(_outcome(result), cells)])
    part = Column(say("Part of the gap"))
    rows = [
        Row(
            one["name"],
            [_estimate(one), Cell(_CAUSES[one["kind"]]), Cell(", ".join(one["through"]) or None)],
        )
        for one in result["causes"]
    ]
    columns = [part, Column(say("Kind"), "text"), Column(say("Through"), "text")]
    yield Table(say("Causes"), say("Cause"), columns, rows, _OF_FIRST)
    rows = [
        Row(_where(one["where"]), [Cell(one["delta"]), Cell(100 * one["share"])])
        for one in result["segments"]
    ]
    columns = [part, Column(say("Share"), "percent")]
    yield Table(say("Where the gap lies"), _ROWS.title, columns, rows)


def _effects(result: Result) -> Iterator[Table]:
    items, note = result["items"], None
    if len(items) < result["count"]:
        note = say(
            "The scenario holds the first {held:,} of {count:,} items. POST /v1/effects gives"
            " them all as a file.",
            held=len(items),
            count=result["count"],
        )
    rows = [Row(_key(one["key"]), [_estimate(one), *_cells(one, "guessed")]) for one in items]
    columns = [Column(say("Expected effect")), Column(say("Guessed columns"), "text")]
    yield Table(_outcome(result), ", ".join(result["keys"]), columns, rows, _OF_FIRST, note)


def _policy(result: Result) -> Iterator[Table]:
    gain = result["gain"]
    columns = [Column(say("Gain")), Column(say("Over the single option"), "text"), _SURE]
    cells = [_estimate(gain), Cell(_text(gain["over"])), _whether(gain["sure"])]
    yield Table(say("Result"), _OUTCOME, columns, [Row(_outcome(result), cells)])
    rows = [
        Row(_where(one["where"]), [Cell(_text(one["set"])), Cell(one["rows"]), _estimate(one)])
        for one in result["rules"]
    ]
    note = say("All other rows get {option}.", option=_text(result["default"]))
    columns = [Column(say("Option"), "text"), _ROWS, _CHANGE]
    yield Table(say("Rules"), say("Rule"), columns, rows, _OF_CHANGE, note)
    rows = [
        Row(one["capacity"], [_estimate(one), *_cells(one, "untargeted", "rows")])
        for one in result["curve"]
    ]
    columns = [Column(say("With rules")), Column(say("Untargeted")), _ROWS]
    yield Table(say("By capacity"), say("Capacity"), columns, rows, Chart("lines", [0, 1]))


_TABULATORS: dict[Kind, Callable[[Result], Iterable[Table]]] = {
    "counterfactual": _answer,
    "contribution": _contribution,
    "exploration": _exploration,
    "sweep": _sweep,
    "optimization": _optimization,
    "backtest": _backtest,
    "explanation": _explanation,
    "effects": _effects,
    "policy": _policy,
}


def _is_changed(answer: Result) -> bool:
    return any(answer["interpreted"].get(its) for its in ("intervention", "versus", "without"))


def _five(part: Result, answer: Result | None = None) -> list[Cell]:
    """The cells of `FIGURES`. An answer that changes nothing has only its baseline."""
    if answer and not _is_changed(answer):
        return [*_cells(part, "baseline"), Cell(None), Cell(None), Cell(None)]
    return [*_cells(part, "baseline", "intervention"), _estimate(part), Cell(part["delta_pct"])]


def _judged(part: Result, answer: Result) -> list[Cell]:
    return [*_five(part, answer), Cell(_VERDICTS[part["verdict"]] if _is_changed(answer) else None)]


def _estimate(part: Result, name: str = "delta") -> Cell:
    return _cell(part[name], part["interval"])


def _cells(part: Result, *names: str) -> list[Cell]:
    return [_cell(part.get(name), part.get(f"{name}_interval")) for name in names]


def _cell(value: Any, interval: Any = None) -> Cell:
    # JSON holds an infinite end as null.
    is_whole = value is not None and interval and None not in interval
    return Cell(_text(value) if isinstance(value, bool) else value, interval if is_whole else None)


def _whether(truth: bool | None) -> Cell:
    return Cell(None if truth is None else say("Yes") if truth else say("No"))


def _outcome(part: Result) -> str:
    name = part.get("outcome") or ""
    return f"{name} ({part['unit']})" if part.get("unit") else name


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, float):
        return f"{value:.10g}"
    return "–" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _key(key: Result) -> str:
    return _text(list(key.values()))


def _where(where: Result) -> str:
    signs = {"gt": ">", "gte": "≥", "lt": "<", "lte": "≤", "ne": "≠"}
    tests = [
        f"{name} {signs.get(how, '=')} {_text(value)}"
        for name, test in where.items()
        for how, value in (test.items() if isinstance(test, dict) else [("", test)])
    ]
    return "; ".join(tests) or say("All rows")


def _changes(changes: Any) -> str:
    return ", ".join(
        form.format(_text(change[how]) if form == "= {}" else change[how])
        for change in (changes if isinstance(changes, list) else [changes])
        for how, form in _CHANGES.items()
        if change.get(how) is not None
    )
