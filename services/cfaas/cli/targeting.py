"""`cfaas effects` and `cfaas policy`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cfaas.cli.display import console, print_json, show_rows, show_warnings
from cfaas.cli.options import AsJson, Context, question_fields
from cfaas.cli.searches import About
from cfaas.client import Client
from cfaas.client.connection import CSV, PARQUET

SHOWN = 20


def effects(
    context: Context,
    question: Annotated[str, typer.Argument(help="The change, in plain language or in JSON.")],
    rows: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A file of new rows to score.")
    ] = None,
    per: Annotated[list[str] | None, typer.Option(help="A column of an item's key.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write all to a .csv or .parquet file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Give the expected effect for each row or group."""
    with Client() as client:
        found = client.effects(context, rows=rows, per=per, **question_fields(question))
        if out:
            kind = PARQUET if out.suffix == ".parquet" else CSV
            out.write_bytes(client.download("GET", f"/v1/effects/{found.id}", kind).content)
    if as_json:
        return print_json(found)
    console.print(found.summary, style="bold")
    if not out:
        show_rows(found.to_polars().head(SHOWN).to_dicts())
        if found.count > SHOWN:
            console.print(f"These are the first {SHOWN}. --out writes all {found.count:,}.")
    return show_warnings(found.warnings)


def policy(
    context: Context,
    lever: Annotated[str, typer.Argument(help="What each row is given.")],
    option: Annotated[
        list[str] | None, typer.Option(help="One of its values. The first is the default.")
    ] = None,
    capacity: Annotated[
        int | None, typer.Option(help="The most rows that leave the default.")
    ] = None,
    using: Annotated[list[str] | None, typer.Option(help="A column that rules may test.")] = None,
    depth: Annotated[int, typer.Option(help="The most columns in one rule.")] = 3,
    least: Annotated[bool, typer.Option("--min", help="Less of the outcome is better.")] = False,
    about: About = None,
    as_json: AsJson = False,
) -> None:
    """Find a short rule for who gets which option."""
    asked: dict[str, Any] = {"capacity": capacity, "using": using, "depth": depth}
    asked |= {
        "options": [_value(its) for its in option or ()] or None,
        "goal": "min" if least else "max",
    }
    with Client() as client:
        found = client.policy(context, lever, **question_fields(about) | asked)
    if as_json:
        return print_json(found)
    console.print(found.summary, style="bold")
    show_rows(found.records())
    console.print(f"All other rows get {found.default}.")
    return show_warnings(found.warnings)


def _value(text: str) -> float | str:
    """A number, unless reading it as one would change its spelling."""
    try:
        return float(text) if f"{float(text):.12g}" == text else text
    except ValueError:
        return text
