"""`cfaas backtest`."""

from typing import Annotated

import typer

from cfaas.cli.display import console, print_json, show_rows, show_warnings
from cfaas.cli.options import AsJson, Context, question_fields
from cfaas.cli.searches import About
from cfaas.client import Backtest, Client


def backtest(
    context: Context,
    horizon: Annotated[str, typer.Argument(help="A number of steps, or a duration such as 4w.")],
    origins: Annotated[int, typer.Option(help="How many past origins to forecast from.")] = 4,
    known: Annotated[
        bool, typer.Option("--known", help="Use the levers and conditions that came.")
    ] = False,
    about: About = None,
    as_json: AsJson = False,
) -> None:
    """Refit at past origins, and compare each forecast with what happened."""
    fields = question_fields(about)
    fields["horizon"] = int(horizon) if horizon.isdecimal() else horizon
    with Client() as client:
        result = client.backtest(context, origins=origins, known=known, **fields)
    if as_json:
        return print_json(result)
    return show_backtest(result)


def show_backtest(result: Backtest) -> None:
    console.print(result.summary, style="bold")
    show_rows(result.records())
    return show_warnings(result.warnings)
