"""Rows as the stream takes them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from cfaas.client.connection import as_json
from cfaas.client.inputs import PandasFrame, planned

if TYPE_CHECKING:
    import polars as pl

Rows: TypeAlias = "Iterable[Mapping[str, Any]] | pl.DataFrame | PandasFrame"

BATCH_ROWS, BATCH_BYTES = 1000, 1_000_000


def batches_of(rows: Rows) -> Iterator[list[bytes]]:
    """JSON lines, as many at a time as one request may hold."""
    batch, size = list[bytes](), 0
    for line in (as_json(row) + b"\n" for row in planned(rows)):
        if batch and (len(batch) == BATCH_ROWS or size + len(line) > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(line)
        size += len(line)
    if batch:
        yield batch
