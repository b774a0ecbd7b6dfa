"""`cfaas ask`."""

from pathlib import Path
from typing import Annotated

import typer

from cfaas.cli.display import fit_progress, show_finding
from cfaas.schemas.parsing import load_json, parse_spec, validate
from cfaas.schemas.question import Question


def ask(
    question: Annotated[str, typer.Argument(help="Plain language, or a question in JSON.")],
    spec: Annotated[Path, typer.Option(help="The spec, as JSON or YAML.")],
    data: Annotated[Path, typer.Option(help="The table.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False,
) -> None:
    """Fit a table and answer one question in this process, with no server or credits."""
    from cfaas import engine
    from cfaas.tables import MAX_BYTES, read_table
    from cfaas.usecases.questions import answer_here

    fields = load_json(question) if question.lstrip().startswith("{") else {"query": question}
    asked = validate(Question, {"business_context": "local"} | fields)
    described = parse_spec(spec.read_bytes())
    with data.open("rb") as file:
        table = read_table(file.read(MAX_BYTES + 1), described).table
    with fit_progress() as report:
        fitted = engine.fit_model(described, table, report)
    finding = answer_here(fitted, asked)
    if as_json:
        print(finding.model_dump_json(indent=2))
    else:
        show_finding(finding)
