"""`cfaas init`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
import yaml

from cfaas.cli.display import notices
from cfaas.errors import InvalidInput

_GUIDE = """\
# A draft. Check each role, then remove its `guessed`.
#   lever: you control it      condition: you do not, and no lever causes it
#   outcome: what you measure  label: only filters and groups
"""


def init(
    table: Annotated[Path, typer.Argument(help="CSV, TSV, Excel, Parquet or JSON Lines.")],
    out: Annotated[Path | None, typer.Option(help="A new file to write, not the screen.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON, not YAML.")] = False,
) -> None:
    """Draft a spec for a table, with each guessed role marked."""
    from cfaas.tables import MAX_BYTES, draft_spec, read_table

    with table.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    spec = draft_spec(data)
    if as_json:
        text = spec.model_dump_json(exclude_defaults=True, indent=2) + "\n"
    else:
        fields = spec.model_dump(exclude_defaults=True)
        text = _GUIDE + yaml.safe_dump(
            fields, allow_unicode=True, sort_keys=False, default_flow_style=None, width=200
        )
    if out is None:
        sys.stdout.buffer.write(text.encode())
    else:
        with out.open("x", encoding="utf-8") as draft:
            draft.write(text)
    try:
        read_table(data, spec)
    except InvalidInput as refusal:
        notices.print(f"Settle this before you use the table. {refusal.detail}", style="yellow")
