"""`cfaas explore`, `cfaas sweep`, `cfaas optimize` and `cfaas contributions`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from cfaas.cli.display import print_json, show_result
from cfaas.cli.options import AsJson, Context, question_fields
from cfaas.client import Client
from cfaas.client.client import Goal
from cfaas.client.results import Result
from cfaas.schemas.parsing import load_json

About = Annotated[
    str | None, typer.Option(help="The outcome and rows, in plain language or a question's JSON.")
]
Aim = Annotated[str, typer.Option(help="max, min, or a figure to reach.")]


class Vary(StrEnum):
    SET = "set"
    SHIFT = "shift"
    SCALE = "scale"
    TOTAL = "total"


def explore(
    context: Context,
    levers: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None,
    goal: Aim = "max",
    about: About = None,
    as_json: AsJson = False,
) -> None:
    """Try each lever at a low, the current and a high level, and rank the answers."""
    _run("explore", context, about, as_json, levers=levers, goal=_goal(goal))


def sweep(
    context: Context,
    grid: Annotated[str, typer.Argument(help='In JSON: {"price": [4.5, {"scale": 0.9}]}')],
    about: About = None,
    as_json: AsJson = False,
) -> None:
    """Answer every combination of some levers' values."""
    _run("sweep", context, about, as_json, grid=load_json(grid))


def optimize(
    context: Context,
    levers: Annotated[list[str], typer.Argument(help="What the search may change.")],
    goal: Aim = "max",
    vary: Annotated[Vary, typer.Option(help="The kind of change that a setting is.")] = Vary.SET,
    per: Annotated[
        list[str] | None, typer.Option(help="A column whose groups each get their own settings.")
    ] = None,
    budget: Annotated[
        float | None, typer.Option(help="With --vary total, the most that the totals add up to.")
    ] = None,
    max_change: Annotated[
        float | None, typer.Option(help="How far each total may move. 0.3 is 30%.")
    ] = None,
    constraint: Annotated[
        list[str] | None, typer.Option(help="Such as 'sum(tv) <= 50000'. May be repeated.")
    ] = None,
    extrapolate: Annotated[
        bool, typer.Option("--extrapolate", help="Let settings go where history has no data.")
    ] = False,
    about: About = None,
    as_json: AsJson = False,
) -> None:
    """Find the settings that best meet a goal."""
    search = {"levers": levers, "goal": _goal(goal), "vary": vary, "constraints": constraint or []}
    limits = {"budget": budget, "max_change": max_change, "extrapolate": extrapolate}
    _run("optimize", context, about, as_json, **search, **limits, per=per)


def contributions(
    context: Context,
    levers: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None,
    about: About = None,
    as_json: AsJson = False,
) -> None:
    """Show each lever's elasticity, and what each amount of spend returns."""
    _run("contributions", context, about, as_json, levers=levers)


def _goal(text: str) -> Goal:
    if text in ("max", "min"):
        return "max" if text == "max" else "min"
    try:
        return {"target": float(text)}
    except ValueError:
        raise typer.BadParameter("It is max, min or a number.", param_hint="--goal") from None


def _run(method: str, context: str, about: str | None, as_json: bool, **search: Any) -> None:
    with Client() as client:
        result: Result = getattr(client, method)(context, **question_fields(about) | search)
    if as_json:
        print_json(result)
    else:
        show_result(result)
