"""`cfaas init`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
import yaml

from cfaas.cli.display import notices

_GUIDE = """\
# A draft. Check each role, then remove its `guessed`.
#   lever: you control it      condition: you do not, and no lever causes it
#   outcome: what you measure  label: only filters and groups
"""


def init(
    table: Annotated[Path, typer.Argument(help="CSV, TSV, Excel, Parquet or JSON Lines.")],
    out: Annotated[Path | None, typer.Option(help="A new file to write, not the screen.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON, not YAML.")] = False,
    outcome: Annotated[str | None, typer.Option(help="The column to explain.")] = None,
    read: Annotated[
        str, typer.Option(help="The spec's read settings, as in '{sheet: Actuals, header_row: 3}'.")
    ] = "{}",
) -> None:
    """Draft a spec for a table, with the reason for each role."""
    from cfaas.schemas.draft import DraftHints
    from cfaas.schemas.parsing import load_json_or_yaml, validate
    from cfaas.schemas.spec import ReadSettings
    from cfaas.tables import MAX_BYTES, draft_spec

    settings = validate(ReadSettings, load_json_or_yaml(read.encode()))
    hints = validate(DraftHints, settings.model_dump() | {"outcome": outcome})
    with table.open("rb") as file:
        draft = draft_spec(file.read(MAX_BYTES + 1), hints=hints)
    if as_json:
        text = draft.model_dump_json(exclude_defaults=True, indent=2) + "\n"
    else:
        fields = draft.spec.model_dump(exclude_defaults=True)
        text = _GUIDE + yaml.safe_dump(
            fields, allow_unicode=True, sort_keys=False, default_flow_style=None, width=200
        )
        text += "".join(f"# {name!r}: {why}\n" for name, why in draft.draft.reasons.items())
    if out is None:
        sys.stdout.buffer.write(text.encode())
    else:
        with out.open("x", encoding="utf-8") as written:
            written.write(text)
    if len(sheets := draft.draft.sheets) > 1:
        notices.print(f"The sheets are: {', '.join(sheets)}.", style="yellow")
    for note in draft.draft.notes:
        notices.print(note, style="yellow")
