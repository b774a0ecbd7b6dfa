"""`cfaas export`."""

from pathlib import Path
from typing import Annotated

import typer

from cfaas.cli.display import console, print_json
from cfaas.cli.options import AsJson, Context
from cfaas.client import Client


def export(
    context: Context,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="The zip. Default: CONTEXT.zip."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Save the model as ONNX, for a device to ask with no server. It needs an admin's key."""
    output = output or Path(f"{context}.zip")
    with Client() as client:
        manifest = client.export(context, output)
    if as_json:
        return print_json(manifest)
    console.print(f"Saved version {manifest.model_version} of the model in {output}.", style="bold")
    if manifest.time:
        console.print(f"It answers for times from {manifest.time.first} to {manifest.time.last}.")
    for withheld in manifest.withheld:
        console.print(f"Withheld for privacy: {withheld}")
    for note in manifest.notes:
        console.print(note)
    return console.print("An erasure on the server cannot reach this file.")
