"""Streamed rows and their alerts."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from cfaas.client.connection import Connection, Lines, as_json, context_path
from cfaas.client.inputs import PandasFrame, planned
from cfaas.errors import CfaasError
from cfaas.schemas.streams import Alert, Streamed

if TYPE_CHECKING:
    import polars as pl

BATCH_ROWS, BATCH_BYTES = 1000, 1_000_000


class Sent(NamedTuple):
    accepted: int
    scored: int
    """Those of them that were checked for events."""
    alerts: list[Alert]
    data_version: int | None
    """An answer with this one includes the rows. None if there were none."""


class StreamMethods(Connection):
    def stream(
        self, context: str, rows: "Iterable[Mapping[str, Any]] | pl.DataFrame | PandasFrame"
    ) -> Sent:
        """Add rows with no refit, up to 1,000 in a request. They are durable when it returns.

        If a request is refused, the error's `extra["accepted"]` counts the rows before it, and
        `extra["line"]`, if one row is at fault, is its place among all the `rows`, from 1.
        """
        sent, path = Sent(0, 0, [], None), context_path(context, "stream")
        before = 0
        for batch in _batches(planned(rows)):
            try:
                reply = Streamed(**self.request("POST", path, Lines(batch, uuid.uuid4().hex)))
            except CfaasError as refusal:
                refusal.extra["accepted"] = sent.accepted
                if "line" in refusal.extra:
                    refusal.extra["line"] += before
                raise
            before += batch.count(b"\n")
            counts = sent.accepted + reply.accepted, sent.scored + reply.scored
            sent = Sent(*counts, sent.alerts + reply.alerts, reply.data_version)
        return sent

    def alerts(self, context: str, *, after: str | None = None, wait: float = 0) -> list[Alert]:
        """Oldest first. If there is none `after` that id, it waits up to `wait` seconds for one."""
        found = self.items(context_path(context, "alerts"), after=after, wait=wait)
        return [Alert(**item) for item in found]


def _batches(rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    batch, size = list[bytes](), 0
    for line in (as_json(row) + b"\n" for row in rows):
        if batch and (len(batch) == BATCH_ROWS or size + len(line) > BATCH_BYTES):
            yield b"".join(batch)
            batch, size = [], 0
        batch.append(line)
        size += len(line)
    if batch:
        yield b"".join(batch)
