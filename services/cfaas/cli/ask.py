"""`cfaas ask` and `cfaas quote`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cfaas.cli.display import console, print_json, show_finding
from cfaas.cli.options import AsJson, Context, question_fields
from cfaas.client import Client
from cfaas.client.progress import fit_progress
from cfaas.errors import InvalidInput
from cfaas.schemas.anchors import Declarations
from cfaas.schemas.answer import Finding
from cfaas.schemas.parsing import load_json, parse_spec, validate
from cfaas.schemas.question import Question

PATIENCE: dict[str, Any] = {"deadline_ms": 30_000}
"""A person would rather wait than get only a direction."""

Asked = Annotated[str, typer.Argument(help="Plain language, or a question in JSON.")]


def ask(
    question: Asked,
    context: Annotated[str | None, typer.Option(help="Ask this context, on a server.")] = None,
    spec: Annotated[Path | None, typer.Option(help="The spec, as JSON or YAML.")] = None,
    data: Annotated[Path | None, typer.Option(help="The table.")] = None,
    anchors: Annotated[
        Path | None, typer.Option(help="With --spec: events to declare, as a list in JSON.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Answer a question on a server, or fit --spec and --data here with no server or credits."""
    fields = question_fields(question)
    context = context or (None if spec or data else fields.get("business_context"))
    if spec and data and not context:
        finding = _answer_here(fields, spec, data, anchors)
    elif context and not (spec or data or anchors):
        with Client() as client:
            finding = client.ask(context, **PATIENCE | fields)
    else:
        raise InvalidInput("Give either --context, to ask a server, or both --spec and --data.")
    if as_json:
        print_json(finding)
    else:
        show_finding(finding)


def quote(context: Context, question: Asked, as_json: AsJson = False) -> None:
    """Show how a question is understood and what it would cost, without running it."""
    with Client() as client:
        quotation = client.quote(context, **question_fields(question))
    if as_json:
        return print_json(quotation)
    verdict = "allows" if quotation.fits else "does not allow"
    console.print(f"At most {quotation.cost:,} credits, which your plan {verdict}.", style="bold")
    return print_json(quotation.interpreted)


def _answer_here(fields: dict[str, Any], spec: Path, data: Path, anchors: Path | None) -> Finding:
    from cfaas.memory.offline import fit_remembering
    from cfaas.tables import MAX_BYTES, read_table
    from cfaas.usecases.questions import answer_here

    asked = validate(Question, {"business_context": "local"} | fields)
    described = parse_spec(spec.read_bytes())
    listed = load_json(anchors.read_bytes()) if anchors else []
    declared = validate(Declarations, listed).root
    with data.open("rb") as file:
        table = read_table(file.read(MAX_BYTES + 1), described).table
    with fit_progress() as report:
        fitted, memory = fit_remembering(described, table, declared, report)
    return answer_here(fitted, memory, asked)
