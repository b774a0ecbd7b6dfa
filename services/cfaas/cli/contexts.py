"""`cfaas load`, `cfaas wait`, `cfaas cancel` and `cfaas contexts`."""

from pathlib import Path
from typing import Annotated

import typer
import yaml

from cfaas.cli.display import console, print_json, show_rows, show_warnings
from cfaas.cli.options import AsJson, Context, Sure, Wait, confirm
from cfaas.client import Client
from cfaas.client.connection import context_path
from cfaas.errors import InvalidInput
from cfaas.schemas.contexts import Part
from cfaas.schemas.report import Accepted

app = typer.Typer(help="List, show, roll back and delete business contexts.", no_args_is_help=True)


def load(
    context: Context,
    table: Annotated[Path, typer.Argument(help="CSV, TSV, Excel, Parquet or JSON Lines.")],
    spec: Annotated[Path | None, typer.Option(help="Creates the context, or changes it.")] = None,
    append: Annotated[bool, typer.Option("--append", help="Add to the stored rows.")] = False,
    accept_drift: Annotated[
        bool, typer.Option("--accept-drift", help="Store rows that are out of scale.")
    ] = False,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Send a table to a server, and fit it."""
    if append and spec:
        raise InvalidInput("--append keeps the stored spec, so it takes no --spec.")
    with Client() as client:
        if append:
            upload = client.add_rows(context, table, accept_drift=accept_drift, wait=wait)
        else:
            upload = client.load(context, table, spec, accept_drift=accept_drift, wait=wait)
    if as_json:
        return print_json(upload)
    _show_upload(upload)
    return console.print(f"'{context}' is ready." if wait else f"The fit is {upload.job}")


def wait(job: Annotated[str, typer.Argument(help="A job's id.")], as_json: AsJson = False) -> None:
    """Wait for a job, and fail if it does."""
    with Client() as client:
        done = client.wait(job)
    if as_json:
        print_json(done)


def cancel(job: Annotated[str, typer.Argument(help="A job's id.")]) -> None:
    """End a fit that is queued or running."""
    with Client() as client:
        client.cancel(job)


@app.command("list")
def list_contexts(as_json: AsJson = False) -> None:
    """Each context, with its rows and the state of its model."""
    with Client() as client:
        contexts = client.contexts()
    if as_json:
        return print_json([each.model_dump(exclude_unset=True) for each in contexts])
    return show_rows(
        [
            {
                "Name": each.name,
                "Rows": f"{each.status.rows:,}",
                "Model": each.status.model_version or None,
                "State": "fitting" if each.job else each.status.notice or "ready",
            }
            for each in contexts
        ]
    )


@app.command()
def show(context: Context, as_json: AsJson = False) -> None:
    """Its spec and status. The output can be edited and given to `cfaas load --spec`."""
    with Client() as client:
        described = client.request("GET", context_path(context))
    if as_json:
        print_json(described)
    else:
        print(yaml.safe_dump(described, allow_unicode=True, sort_keys=False), end="")


@app.command()
def rollback(
    context: Context,
    spec: Annotated[bool, typer.Option("--spec", help="Put back the previous spec.")] = False,
    table: Annotated[bool, typer.Option("--table", help="Put back the previous table.")] = False,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Undo the last change to its spec or table. A second rollback undoes the first."""
    asked: dict[Part, bool] = {"spec": spec, "table": table}
    with Client() as client:
        now = client.roll_back(context, *(part for part in asked if asked[part]), wait=wait)
    if as_json:
        return print_json(now.model_dump(mode="json", exclude_unset=True))
    fit = f" The fit is {now.job}" if now.job and not wait else ""
    return console.print(f"'{context}' is rolled back, and has {now.status.rows:,} rows.{fit}")


@app.command()
def delete(context: Context, sure: Sure = False) -> None:
    """Erase it with its table, models, memory and stored answers."""
    confirm(f"This erases '{context}' for good.", sure)
    with Client() as client:
        client.delete_context(context)


def _show_upload(upload: Accepted) -> None:
    report = upload.report
    console.print(f"Read {report.rows:,} rows of {report.format}.", style="bold")
    show_rows(
        [
            {
                "Column": column.header,
                "Read as": column.read_as,
                "Empty": column.missing,
                "Notes": " ".join(column.notes),
            }
            for column in report.columns
        ]
    )
    for note in report.notes:
        console.print(note)
    if report.dropped_columns:
        console.print(f"Not in the spec, so left out: {', '.join(report.dropped_columns)}.")
    show_warnings(upload.warnings)
