"""Parquet and JSON Lines, whose columns have names and types of their own."""

import io
import json
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import polars as pl

from cfaas.messages import say
from cfaas.tables.cells import Cells
from cfaas.tables.limits import check_shape, check_width
from cfaas.tables.sheets import Sheet, columns_of, unreadable, values_of

_KEY_LINES = 10_000  # How many lines are searched for keys.
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|(NaN|-?Infinity)')


def parquet_sheet(data: bytes) -> Sheet:
    scan = pl.scan_parquet(io.BytesIO(data))
    names, height = scan.collect_schema().names(), scan.select(pl.len()).collect().item()

    def load(_header: int, positions: list[int]) -> list[Cells]:
        check_width(len(names))
        check_shape(height, len(positions))
        return columns_of(scan.select(pl.nth(positions)).collect(), 1)

    return Sheet("parquet", [names], load, ".", height=height)


def json_lines_sheet(text: str, decimal: str | None) -> Sheet:
    if "NaN" in text or "Infinity" in text:  # Python writes these, though JSON has neither.
        text = _STRING_OR_CONSTANT.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], text)
    data = text.encode()
    names: dict[str, None] = {}
    for record in islice(json_records(data), _KEY_LINES):
        names |= dict.fromkeys(record)
        check_width(len(names))

    def load(_header: int, positions: list[int]) -> list[Cells]:
        check_shape(data.count(b"\n"), len(positions))
        schema = {name: pl.String for index, name in enumerate(names) if index in positions}
        try:
            columns = columns_of(pl.read_ndjson(data, schema=schema), 1)
        except pl.exceptions.ComputeError:
            deque(json_records(data), maxlen=0)  # Names the line, which Polars does not.
            raise
        return _with_true_numbers(columns, data) if decimal == "," else columns

    return Sheet("json lines", [list(names)], load, ".")


def _with_true_numbers(columns: list[Cells], data: bytes) -> list[Cells]:
    """A JSON number has a decimal point, whatever mark the numbers in strings have."""
    schema = {cells.name: pl.Float64 for cells in columns}
    numbers = pl.read_ndjson(data, schema=schema, ignore_errors=True)
    return [replace(cells, exact=values_of(numbers, cells.name)) for cells in columns]


def json_records(data: bytes) -> Iterator[dict[str, object]]:
    for number, line in enumerate(io.BytesIO(data), 1):
        try:
            record = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise unreadable(
                say(
                    "Line {number} is not a JSON object. JSON Lines has one whole object a line.",
                    number=number,
                ),
                row=number,
            )
        yield record
