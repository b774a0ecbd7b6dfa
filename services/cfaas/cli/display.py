"""Answers and progress in a terminal. Users' text is never read as markup."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from cfaas.schemas.answer import Figures, Finding

console = Console(markup=False, emoji=False, highlight=False)
notices = Console(markup=False, emoji=False, highlight=False, stderr=True)


@contextmanager
def fit_progress() -> Iterator[Callable[[float, str], None]]:
    """A bar on standard error, moved by calling with a share and a stage. A log gets lines."""
    label = TextColumn("{task.description}", markup=False)
    columns = label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=notices, transient=True, disable=not notices.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)

        def report(share: float, stage: str) -> None:
            if bar.disable and stage != bar.tasks[0].description:
                notices.print(f"{share:4.0%} {stage}")
            bar.update(task, completed=share, description=stage)

        yield report


def figures_table(first: str, rows: Iterable[tuple[str, Figures]]) -> Table:
    titles = "Baseline", "What if", "Change", "%", "95% interval"
    table = Table(first, *(Column(title, justify="right", overflow="fold") for title in titles))
    for label, figures in rows:
        amounts = map(amount, (figures.baseline, figures.intervention, figures.delta))
        percent = "–" if figures.delta_pct is None else f"{figures.delta_pct:+.1f}"
        table.add_row(label, *amounts, percent, interval(figures))
    return table


def show_finding(finding: Finding) -> None:
    console.print(finding.summary, style="bold")
    groups = [(", ".join(map(str, group.key.values())), group) for group in finding.groups]
    title = f"{finding.outcome} ({finding.unit})" if finding.unit else finding.outcome
    console.print(figures_table(title, [(f"{finding.rows:,} rows", finding), *groups]))
    for warning in finding.warnings:
        console.print(f"{warning.code}: {warning.detail}", style="yellow")


def interval(figures: Figures) -> str:
    return " to ".join(map(amount, figures.interval)) if figures.interval else "–"


def amount(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
