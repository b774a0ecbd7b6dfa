"""`cfaas stream`, `cfaas alerts` and `cfaas follow`."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from cfaas.cli.display import console, notices
from cfaas.cli.options import AsJson, Context
from cfaas.client import Client
from cfaas.errors import InvalidInput
from cfaas.schemas.parsing import load_json
from cfaas.schemas.streams import LONGEST_WAIT, Alert

PATIENT_RETRIES = 20
"""A follower outlasts a restart of the server."""


def stream(
    context: Context,
    batch: Annotated[int, typer.Option(min=1, help="Rows to gather before each is sent.")] = 1,
) -> None:
    """Add the JSON lines on standard input, as they come, and print their alerts."""
    rows, count = (load_json(line) for line in sys.stdin.buffer if line.strip()), 0
    with Client() as client:
        try:
            while gathered := list(islice(rows, batch)):
                for alert in client.stream(context, gathered).alerts:
                    _show(alert, as_json=False)
                count += len(gathered)
        finally:
            notices.print(f"{count:,} rows were stored.")


def alerts(
    context: Context,
    after: Annotated[str | None, typer.Option(help="The last alert that you have.")] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Wait for more.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the alerts that streamed rows have raised."""
    with Client() as client:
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
