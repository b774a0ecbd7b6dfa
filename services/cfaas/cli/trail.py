"""`cfaas audit list` and `cfaas audit export`, which ask a server with an admin's key."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from cfaas.cli.display import notices, print_json, show_rows
from cfaas.cli.options import AsJson
from cfaas.client import Client

Person = Annotated[str | None, typer.Option(help="A person's name, or a key's.")]
Kind = Annotated[str | None, typer.Option(help="Such as counterfactual, refusal or key.created.")]
Moment = Annotated[str | None, typer.Option(help="A day in UTC, or a time with its zone.")]
InContext = Annotated[str | None, typer.Option(help="A context's name.")]


def list_entries(
    person: Person = None,
    kind: Kind = None,
    since: Moment = None,
    until: Moment = None,
    context: InContext = None,
    limit: Annotated[int, typer.Option(min=1, help="The most entries to show.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Search the audit trail, newest first."""
    with Client() as client:
        found = client.audit(person=person, kind=kind, since=since, until=until, context=context)
        entries = list(islice(found, limit))
        if next(found, None):
            notices.print("There are more. Raise --limit, or use `cfaas audit export`.")
    if as_json:
        return print_json([entry.model_dump(mode="json") for entry in entries])
    return show_rows(
        [
            {"When (UTC)": f"{entry.at:%Y-%m-%d %H:%M:%S}", "Who": entry.person, "Kind": entry.kind}
            | {"Context": entry.context or "", "Question": entry.question or ""}
            for entry in entries
        ]
    )


def export(
    file: Annotated[Path, typer.Argument(help="It ends in .csv or .ndjson.")],
    person: Person = None,
    kind: Kind = None,
    since: Moment = None,
    until: Moment = None,
    context: InContext = None,
) -> None:
    """Write every entry that matches to a file, oldest first."""
    with Client() as client:
        client.export_audit(
            file,
            person=person,
            kind=kind,
            since=since,
            until=until,
            context=context,
            order="oldest",
        )
    notices.print(f"Wrote {file}.")
