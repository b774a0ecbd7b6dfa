"""A report as one HTML page, with no script and nothing to fetch."""

from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined, Template, pass_context
from jinja2.runtime import Context

from cfaas.messages import say
from cfaas.reports.chapters import Report
from cfaas.reports.drawing import WIDTH, drawing_of
from cfaas.reports.layout import (
    Cell,
    Column,
    Table,
    decimals,
    decimals_of,
    in_language,
    text_width,
    written,
    written_interval,
)

MOST_ROWS = 200
LONGEST_LABEL = 36


def as_page(report: Report) -> bytes:
    return _template().render(report=report).encode()


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_translated,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = {"figure": _figure, "interval": written_interval, "written": written}
    helpers |= {"drawing_of": drawing_of, "left_out": _left_out, "shortened": _shortened}
    source = (files("cfaas.reports") / "page.html").read_text(encoding="utf-8")
    return environment.from_string(source, helpers | {"WIDTH": WIDTH, "MOST_ROWS": MOST_ROWS})


@pass_context
def _translated(context: Context, value: Any) -> Any:
    return in_language(value, context["report"].language)


@pass_context
def _shortened(context: Context, label: str) -> str:
    """For a chart. Its table has the whole."""
    text = _translated(context, label)
    if text_width(text) <= LONGEST_LABEL:
        return str(text)
    return f"{text[: len(text) * (LONGEST_LABEL - 2) // text_width(text)]}…"


def _figure(cell: Cell, column: Column) -> str:
    if column.kind == "percent" and not isinstance(cell.value, str | None):
        return f"{written(cell.value, decimals([cell.value], 3))}%"
    return written(cell.value, decimals_of(cell))


def _left_out(table: Table) -> str:
    return say(
        "These are the first {shown} of {count:,} rows. The workbook has them all.",
        shown=MOST_ROWS,
        count=len(table.rows),
    )
