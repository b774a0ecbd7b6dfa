"""`cfaas ask` and `cfaas quote`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cfaas.cli.backtests import show_backtest
from cfaas.cli.display import (
    console,
    print_json,
    show_finding,
    show_result,
    show_rows,
    show_warnings,
)
from cfaas.cli.explanations import show_explanation
from cfaas.cli.options import AsJson, Context, question_fields
from cfaas.cli.targeting import SHOWN
from cfaas.client import Answer, Backtest, Client, Effects, Explanation, Policy
from cfaas.client.connection import as_json as json_bytes
from cfaas.client.progress import fit_progress
from cfaas.client.questions import result_of
from cfaas.errors import InvalidInput
from cfaas.schemas.anchors import Declarations
from cfaas.schemas.parsing import load_json, parse_spec, validate

PATIENCE: dict[str, Any] = {"deadline_ms": 30_000}
"""A person would rather wait than get only a direction."""
_UNRECORDED: dict[str, Any] = {"id": "", "credits": {"charged": 0, "remaining": 0}, "trace_id": ""}
_UNRECORDED |= {"model_version": 0, "memory_version": 0}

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
    """Answer any question on a server, or fit --spec and --data here with no server or credits."""
    fields = question_fields(question)
    context = context or (None if spec or data else fields.get("business_context"))
    if spec and data and not context:
        kind, reply = _answer_here(fields, spec, data, anchors)
        if as_json:
            return print_json(reply)
        result = result_of(kind, _UNRECORDED | reply)
    elif context and not (spec or data or anchors):
        with Client() as client:
            result = client.ask(context, **PATIENCE | fields)
    else:
        raise InvalidInput("Give either --context, to ask a server, or both --spec and --data.")
    return print_json(result) if as_json else show_any(result, context)


def show_any(result: Any, context: str | None) -> None:
    if isinstance(result, Answer):
        show_finding(result)
    elif isinstance(result, Explanation):
        show_explanation(result, context)
    elif isinstance(result, Backtest):
        show_backtest(result)
    elif isinstance(result, Effects | Policy):
        console.print(result.summary, style="bold")
        show_rows(result.records()[: SHOWN if isinstance(result, Effects) else None])
        if isinstance(result, Policy):
            console.print(f"All other rows get {result.default}.")
        elif result.count > SHOWN:
            console.print(f"These are the first {SHOWN}. 'cfaas effects --out' writes them all.")
        show_warnings(result.warnings)
    else:
        show_result(result)
    if result.understood:
        console.print(f"understood: {result.understood}", style="dim")


def quote(context: Context, question: Asked, as_json: AsJson = False) -> None:
    """Show how a question is understood and what it would cost, without running it."""
    with Client() as client:
        quotation = client.quote(context, **question_fields(question))
    if as_json:
        return print_json(quotation)
    verdict = "allows" if quotation.fits else "does not allow"
    console.print(f"At most {quotation.cost:,} credits, which your plan {verdict}.", style="bold")
    return print_json(quotation.interpreted)


def _answer_here(
    fields: dict[str, Any], spec: Path, data: Path, anchors: Path | None
) -> tuple[str, dict[str, Any]]:
    from cfaas.memory.offline import fit_remembering
    from cfaas.tables import MAX_BYTES, read_table
    from cfaas.usecases.offline import answer_offline
    from cfaas.usecases.questions import parse_any

    body = json_bytes({"business_context": "local"} | fields)
    parse_any(body, None)  # A mistake in it is told before the fit.
    described = parse_spec(spec.read_bytes())
    listed = load_json(anchors.read_bytes()) if anchors else []
    declared = validate(Declarations, listed).root
    with data.open("rb") as file:
        table = read_table(file.read(MAX_BYTES + 1), described).table
    with fit_progress() as report:
        fitted, memory = fit_remembering(described, table, declared, report)
    return answer_offline(fitted, memory, body)
