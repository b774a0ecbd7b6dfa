"""Parquet and JSON Lines, whose columns have names and types of their own."""

import io
import json
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

import polars as pl
import polars.selectors as cs
from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.Thrift import TType
from thrift.transport.TTransport import TMemoryBuffer

from cfaas.tables.cells import Cells
from cfaas.tables.limits import check_bytes, check_shape, check_width
from cfaas.tables.sheets import Sheet, columns_of, unreadable

_ROW_GROUPS, _TOTAL_BYTE_SIZE = 4, 2  # Field numbers in Parquet's FileMetaData and RowGroup.
_BATCH_ROWS = 10_000
_KEY_LINES = 10_000  # How many lines are searched for keys.
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|(NaN|-?Infinity)')


def parquet_sheet(data: bytes) -> Sheet:
    check_bytes(_unpacked_bytes(data))
    scan = pl.scan_parquet(io.BytesIO(data))
    names = scan.collect_schema().names()

    def load(_header: int, positions: list[int]) -> list[Cells]:
        check_width(len(names))
        check_shape(scan.select(pl.len()).collect().item(), len(positions))
        wanted = scan.select(pl.nth(positions))
        batches, size = [pl.DataFrame(schema=wanted.collect_schema())], 0
        for batch in wanted.collect_batches(chunk_size=_BATCH_ROWS):
            # The footer counts a repeated text once, but every cell of it must be read.
            text = batch.select(cs.string(include_categorical=True) | cs.enum()).get_columns()
            size += sum(_text_bytes(column) for column in text)
            check_bytes(size)
            batches.append(batch)
        return columns_of(pl.concat(batches), 1)

    return Sheet("parquet", [names], load, ".")


def _text_bytes(column: pl.Series) -> int:
    return int(column.alias("").cast(pl.String).str.len_bytes().cast(pl.Int64).sum())


def _unpacked_bytes(data: bytes) -> int:
    """What the footer says of its row groups, each of which Polars unpacks whole."""
    length = int.from_bytes(data[-8:-4], "little")
    footer = TCompactProtocol(TMemoryBuffer(data[-8 - length : -8]))
    footer.readString = footer.readBinary  # Or skipping would decode binary statistics as text.

    def fields(wanted: int) -> Iterator[None]:
        footer.readStructBegin()
        while (field := footer.readFieldBegin())[1] != TType.STOP:
            if field[2] == wanted:
                yield
            else:
                footer.skip(field[1])
            footer.readFieldEnd()
        footer.readStructEnd()

    size = 0
    for _ in fields(_ROW_GROUPS):
        for _ in range(footer.readListBegin()[1]):
            size += sum(footer.readI64() for _ in fields(_TOTAL_BYTE_SIZE))
        footer.readListEnd()
    return size


def json_lines_sheet(text: str) -> Sheet:
    if "NaN" in text or "Infinity" in text:  # Python writes these, though JSON has neither.
        text = _STRING_OR_CONSTANT.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], text)
    data = text.encode()
    names: dict[str, None] = {}
    for record in islice(_records(data), _KEY_LINES):
        names |= dict.fromkeys(record)
        check_width(len(names))

    def load(_header: int, positions: list[int]) -> list[Cells]:
        check_shape(data.count(b"\n"), len(positions))
        schema = {name: pl.String for index, name in enumerate(names) if index in positions}
        try:
            return columns_of(pl.read_ndjson(data, schema=schema), 1)
        except pl.exceptions.ComputeError:
            deque(_records(data), maxlen=0)  # Names the line, which Polars does not.
            raise

    return Sheet("json lines", [list(names)], load, ".")


def _records(data: bytes) -> Iterator[dict[str, object]]:
    for number, line in enumerate(io.BytesIO(data), 1):
        try:
            record = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise unreadable(
                f"Line {number} is not a JSON object. JSON Lines has one whole object a line.",
                row=number,
            )
        yield record
