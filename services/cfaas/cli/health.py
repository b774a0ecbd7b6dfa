"""`cfaas health`."""

import typer
from rich.table import Column, Table
from rich.text import Text

from cfaas.cli.display import console, print_json
from cfaas.cli.options import AsJson, Context
from cfaas.client import Client
from cfaas.client.connection import context_path
from cfaas.schemas.contexts import ContextHealth

_COLOURS = {"green": "green", "amber": "yellow", "red": "bold red"}


def health(context: Context, as_json: AsJson = False) -> None:
    """Show a context's model checks, drift and memory. Exits with 1 if any of them is red."""
    with Client() as client:
        found = ContextHealth(**client.request("GET", context_path(context, "health")))
    memory = found.memory
    lights = [(check["status"], check["check"], check["detail"]) for check in found.checks]
    lights += [("amber", "drift", drift.detail) for drift in memory.drift]
    lights += [(one.status, name, one.detail) for name, one in memory.indicators.items()]
    if as_json:
        print_json(found)
    else:
        counts = ", ".join(f"{count:,} {state}" for state, count in memory.anchors.items())
        console.print(f"Model {found.model_version}, on {found.rows:,} rows. Anchors: {counts}.")
        table = Table("Status", "Check", Column("Finding", overflow="fold"))
        for status, name, detail in lights:
            table.add_row(Text(status, _COLOURS[status]), name.replace("_", " "), detail)
        console.print(table)
        for one in memory.mattered:
            console.print(Text(f"{-one.saved:+.1%} forecast error: {one.name}"))
    if any(status == "red" for status, _, _ in lights):
        raise typer.Exit(1)
