"""`cfaas stream`, `cfaas alerts` and `cfaas follow`."""

import json
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from cfaas.cli.display import console, notices
from cfaas.cli.options import AsJson, Context
from cfaas.client import Client
from cfaas.errors import CfaasError, InvalidInput
from cfaas.schemas.streams import LONGEST_WAIT, Alert

PATIENT_RETRIES = 20
"""A follower outlasts a restart of the server."""


def stream(
    context: Context,
    batch: Annotated[int, typer.Option(min=1, help="Rows to gather before each is sent.")] = 1,
) -> None:
    """Add the JSON lines on standard input, as they come, and print their alerts."""
    rows, stored, scored = _numbered_rows(), 0, 0
    with Client() as client:
        try:
            while gathered := dict(islice(rows, batch)):
                try:
                    sent = client.stream(context, gathered.values())
                except CfaasError as refusal:
                    stored += refusal.extra["accepted"]
                    if place := refusal.extra.get("line"):
                        raise _refused([*gathered][place - 1], refusal.detail) from None
                    raise
                stored, scored = stored + sent.accepted, scored + sent.scored
                for alert in sent.alerts:
                    _show(alert, as_json=False)
        finally:
            notices.print(f"Rows stored: {stored:,}. Checked for events: {scored:,}.")


def _numbered_rows() -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(sys.stdin.buffer, 1):
        if not line.removeprefix(BOM_UTF8).strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise _refused(number, "Each line must be one whole JSON object, in UTF-8.")
        yield number, row


def _refused(line: int, why: str) -> InvalidInput:
    return InvalidInput(f"Line {line} of the input was refused. {why}")


def alerts(
    context: Context,
    after: Annotated[str | None, typer.Option(help="The last alert that you have.")] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Wait for more.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the alerts that streamed rows have raised."""
    with Client(retries=PATIENT_RETRIES) if follow else Client() as client:
        while True:
            for alert in client.alerts(context, after=after, wait=LONGEST_WAIT / 3 * follow):
                _show(alert, as_json)
                after = alert.id
            if not follow:
                return


def follow(
    context: Context,
    topic: Annotated[str, typer.Argument(help="Its records are rows, as JSON objects.")],
    brokers: Annotated[str, typer.Option(help="As host:port,host:port.")] = "localhost:9092",
    settings: Annotated[
        Path | None, typer.Option(help="A file of librdkafka's name=value lines, as for SASL.")
    ] = None,
    rejects: Annotated[str | None, typer.Option(help="Default: TOPIC.rejected.")] = None,
    alerts: Annotated[str | None, typer.Option(help="A topic to write alerts to.")] = None,
) -> None:
    """Feed a context from a Kafka topic, until stopped."""
    try:
        from confluent_kafka import KafkaException

        from cfaas.client.kafka import Follower
    except ModuleNotFoundError:
        raise InvalidInput("This needs the 'kafka' extra: pip install '.[kafka]'.") from None
    lines = (line.strip() for line in (settings.read_text() if settings else "").splitlines())
    pairs = (line.partition("=") for line in lines if line and not line.startswith("#"))
    given = {"bootstrap.servers": brokers} | {name.strip(): its.strip() for name, _, its in pairs}
    with Client(retries=PATIENT_RETRIES) as client:
        try:
            Follower(
                client, context, topic, given, rejects or f"{topic}.rejected", alerts, notices.print
            ).run()
        except KafkaException as error:
            raise InvalidInput(f"Kafka says: {error.args[0].str()}") from None


def _show(alert: Alert, as_json: bool) -> None:
    if as_json:
        return print(alert.model_dump_json(), flush=True)
    return console.print(f"{alert.id}  {alert.status}  {alert.summary}", soft_wrap=True)
