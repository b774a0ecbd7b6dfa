"""Answers and lists in a terminal. Users' text is never read as markup."""

from collections.abc import Iterable, Mapping, Sequence

from pydantic import BaseModel
from pydantic_core import to_json
from rich.console import Console
from rich.table import Column, Table

from cfaas.client.results import Contributions, Optimization, Result, cell_text
from cfaas.schemas.answer import Caution, Figures, Finding

SHOWN_ANCHORS = 5

console = Console(markup=False, emoji=False, highlight=False)
notices = Console(markup=False, emoji=False, highlight=False, stderr=True)


def figures_table(first: str, rows: Iterable[tuple[str, Figures]]) -> Table:
    titles = "Baseline", "What if", "Change", "%", "95% interval"
    table = Table(first, *(Column(title, justify="right", overflow="fold") for title in titles))
    for label, figures in rows:
        amounts = map(cell_text, (figures.baseline, figures.intervention, figures.delta))
        percent = "–" if figures.delta_pct is None else f"{figures.delta_pct:+.1f}"
        table.add_row(label, *amounts, percent, interval(figures))
    return table


def show_finding(finding: Finding) -> None:
    console.print(finding.summary, style="bold")
    groups = [(", ".join(map(str, group.key.values())), group) for group in finding.groups]
    title = f"{finding.outcome} ({finding.unit})" if finding.unit else finding.outcome
    console.print(figures_table(title, [(f"{finding.rows:,} rows", finding), *groups]))
    if finding.also:
        console.print(figures_table("Also", finding.also.items()))
    for anchor in finding.anchors[:SHOWN_ANCHORS]:
        console.print(f"anchor: {anchor['name']}. {anchor['why']}", style="dim")
    show_warnings(finding.warnings)


def interval(figures: Figures) -> str:
    return " to ".join(map(cell_text, figures.interval)) if figures.interval else "–"


def show_result(result: Result) -> None:
    console.print(result.headline(), style="bold")
    if isinstance(result, Contributions):
        show_rows([_with_intervals(item, "spend_interval", "warnings") for item in result.items])
    elif isinstance(result, Optimization) and result.plan:
        show_rows(result.records())
    elif isinstance(result, Optimization) and result.channels:
        show_rows([_with_intervals(channel) for channel in result.channels])
        if result.curve:
            show_rows([_with_intervals(point) for point in result.curve])
    elif parts := result.parts():
        rows = [(", ".join(map(cell_text, labels.values())), figures) for labels, figures in parts]
        console.print(figures_table(", ".join(parts[0][0]), rows))
    show_warnings(result.cautions())


def _with_intervals(item: BaseModel, *left_out: str) -> dict[str, str]:
    """Each figure under its title, with its interval in the same cell."""
    cells: dict[str, str] = {}
    for name, value in item.model_dump(exclude=set(left_out)).items():
        if not name.endswith("interval"):
            title = name.replace("_", " ").capitalize().replace("Roi", "roi").replace("roi", "ROI")
            cells[title] = cell_text(value)
        elif value:
            cells[title] += f" ({' to '.join(map(cell_text, value))})"
    return cells


def show_warnings(warnings: Iterable[Caution]) -> None:
    for warning in warnings:
        console.print(f"{warning.code}: {warning.detail}", style="yellow")


def show_rows(rows: Sequence[Mapping[str, object]]) -> None:
    """A table whose titles are the rows' keys. Nothing is cut short, so an id can be copied."""
    if not rows:
        return console.print("There are none.")
    table = Table(*(Column(title, overflow="fold", no_wrap=title == "Id") for title in rows[0]))
    for row in rows:
        table.add_row(*map(cell_text, row.values()))
    return console.print(table)


def print_json(value: object) -> None:
    print(to_json(value, indent=2).decode())
