"""`cfaas why`."""

from typing import Annotated

import typer
from rich.bar import Bar
from rich.table import Column, Table

from cfaas.cli.display import console, print_json, show_warnings
from cfaas.cli.options import AsJson, Context, question_fields
from cfaas.client import Client, Explanation
from cfaas.client.results import cell_text
from cfaas.schemas.parsing import load_json

BAR_WIDTH = 20


def why(
    context: Context,
    about: Annotated[
        str | None, typer.Argument(help="The outcome and rows, in plain language or in JSON.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(help='Rows to compare with: {"where": {"region": "south"}}')
    ] = None,
    answer: Annotated[str | None, typer.Option(help="The id of a forecast that missed.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say why some rows differ from the usual, from other rows, or from a forecast."""
    fields = question_fields(about) | ({"against": load_json(against)} if against else {})
    if answer:
        fields["answer"] = answer
    with Client() as client:
        found = client.explain(context, **fields)
    if as_json:
        return print_json(found)
    return show_explanation(found, context)


def show_explanation(found: Explanation, context: str | None) -> None:
    console.print(found.summary, style="bold")
    console.print(_waterfall(found))
    for segment in found.segments:
        named = ", ".join(f"{name} {value}" for name, value in segment.where.items())
        console.print(f"where: {named} has {cell_text(segment.delta)} ({segment.share:.0%}).")
    for cause in (one for one in found.causes if context and one.reason == "remembered_event"):
        console.print(f"to mute {cause.name}: cfaas anchors change {context} {cause.anchor} --mute")
    return show_warnings(found.warnings)


def _waterfall(found: Explanation) -> Table:
    figures = (Column(title, justify="right") for title in (found.outcome, "95% interval"))
    table = Table(Column("Cause", overflow="fold"), *figures, Column(width=BAR_WIDTH))
    bars = found.bars()
    levels = [found.actual, *(bar.start for bar in bars)]
    low, size = min(levels), max(levels) - min(levels) or 1
    table.add_row("Reference", cell_text(found.reference), style="bold")
    for label, start, delta, cause in bars:
        left, right = sorted([start - low, start + delta - low])
        label += f", through {', '.join(cause.through)}" if cause and cause.through else ""
        interval = " to ".join(map(cell_text, cause.interval)) if cause else ""
        bar = Bar(size, left, right, color="blue" if delta > 0 else "red")
        table.add_row(label, cell_text(delta), interval, bar)
    table.add_row("Actual", cell_text(found.actual), style="bold")
    return table
