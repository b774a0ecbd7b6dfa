"""`cfaas scenarios` and `cfaas report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cfaas.cli.ask import show_any
from cfaas.cli.display import console, print_json, show_rows
from cfaas.cli.options import AsJson, Context, Sure, confirm, question_fields
from cfaas.client import Client, Scenario
from cfaas.errors import InvalidInput
from cfaas.messages import Language
from cfaas.schemas.searches import Kind

app = typer.Typer(help="Saved requests, with their results.", no_args_is_help=True)

ScenarioId = Annotated[str, typer.Argument(help="An id from `cfaas scenarios list`.")]
Words = Annotated[str | None, typer.Option()]


@app.command()
def save(
    context: Context,
    name: Annotated[str, typer.Argument(help="What people call it.")],
    request: Annotated[str, typer.Argument(help="Plain language, or a request in JSON.")],
    kind: Annotated[Kind | None, typer.Option(help="Default: what it calls for.")] = None,
    note: Words = None,
    watch: bool = False,
    as_json: AsJson = False,
) -> None:
    """Run a request of any kind, and pin its result."""
    with Client() as client:
        fields = question_fields(request)
        saved = client.save_scenario(context, name, fields, kind=kind, note=note, watch=watch)
    _show(saved, as_json)


@app.command("list")
def list_scenarios(context: Context, as_json: AsJson = False) -> None:
    """Every scenario, oldest first."""
    with Client() as client:
        scenarios = client.scenarios(context)
    if as_json:
        print_json(scenarios)
    else:
        show_rows([_row(scenario) for scenario in scenarios])


@app.command()
def show(context: Context, scenario: ScenarioId, as_json: AsJson = False) -> None:
    """Its latest result, and what differs from the pinned one. It costs nothing."""
    with Client() as client:
        _show(client.scenario(context, scenario), as_json)


@app.command()
def run(
    context: Context,
    scenario: ScenarioId,
    pin: Annotated[bool, typer.Option("--pin", help="Pin the new result.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run it again, on today's model."""
    with Client() as client:
        _show(client.run_scenario(context, scenario, pin=pin), as_json)


@app.command()
def change(
    context: Context,
    scenario: ScenarioId,
    name: Words = None,
    note: Words = None,
    watch: Annotated[bool | None, typer.Option("--watch/--no-watch")] = None,
    as_json: AsJson = False,
) -> None:
    """Change its name, its note or whether it is watched."""
    given = {"name": name, "note": note, "watch": watch}
    if not (fields := {field: value for field, value in given.items() if value is not None}):
        raise InvalidInput("Say what to change, such as --name. --help lists the choices.")
    with Client() as client:
        _show(client.change_scenario(context, scenario, **fields), as_json)


@app.command()
def delete(context: Context, scenario: ScenarioId, sure: Sure = False) -> None:
    """Delete a scenario, with its pinned result."""
    confirm("This deletes the scenario for everyone.", sure)
    with Client() as client:
        client.delete_scenario(context, scenario)


@app.command()
def recent(context: Context, limit: int = 20, as_json: AsJson = False) -> None:
    """The questions that this key has asked, newest first."""
    with Client() as client:
        asked = client.recent_questions(context, limit)
    if as_json:
        print_json(asked)
    else:
        show_rows(
            [{"Asked": f"{one.at:%Y-%m-%d %H:%M}", "Question": one.understood} for one in asked]
        )


def report(
    context: Context,
    scenarios: Annotated[list[str], typer.Argument(help="Ids from `cfaas scenarios list`.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="An .xlsx or .html file.")],
    result: Literal["latest", "pinned"] = "latest",
    title: Words = None,
    language: Language = "en",
) -> None:
    """Write saved scenarios as an Excel workbook, or as a page to print."""
    with Client() as client:
        client.report(context, scenarios, output, result=result, title=title, language=language)
    console.print(f"Wrote {output}.")


def _row(scenario: Scenario) -> dict[str, object]:
    marks = {
        "out of date": scenario.outdated,
        "changed": scenario.changes,
        "watched": scenario.watch,
    }
    state = ", ".join(mark for mark, holds in marks.items() if holds) or "current"
    return {"Id": scenario.id, "Name": scenario.name, "Kind": scenario.kind, "State": state}


def _show(scenario: Scenario, as_json: bool) -> None:
    if as_json:
        return print_json(scenario)
    show_rows([_row(scenario)])
    if scenario.latest:
        show_any(scenario.result(), scenario.request["business_context"])
    lines = [scenario.note, scenario.notice, *(one.detail for one in scenario.changes)]
    return console.print("\n".join(filter(None, lines)))
