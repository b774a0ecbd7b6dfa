"""Arguments and options that several commands take."""

from typing import Annotated, Any

import typer

from cfaas.schemas.parsing import load_json

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Context = Annotated[str, typer.Argument(help="The business context's name.")]
Wait = Annotated[bool, typer.Option(help="Wait for the fit.")]
Sure = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]


def question_fields(text: str | None) -> dict[str, Any]:
    """Of a question in plain language or in JSON."""
    if text and text.lstrip().startswith("{"):
        return dict(load_json(text))
    return {"query": text}


def confirm(warning: str, sure: bool) -> None:
    if not sure:
        typer.confirm(f"{warning} Go on?", abort=True, err=True)
