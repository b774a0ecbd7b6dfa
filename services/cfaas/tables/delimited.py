"""CSV and its kin."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import polars as pl
from bs4 import UnicodeDammit

from cfaas.errors import InvalidInput
from cfaas.tables.cells import Cells
from cfaas.tables.limits import HEADER_ROWS, MAX_COLUMNS, check_shape, check_width
from cfaas.tables.sheets import UNICODE, Sheet, columns_of, unreadable

if TYPE_CHECKING:
    from _csv import Reader

# Strictest first. Statistical detectors misread even valid UTF-8 when a file is mostly digits.
EXCEL_ENCODINGS = ["utf-8", "gb2312", "cp1252", "gb18030"]
FORMATS = {",": "csv", ";": "csv with semicolons", "\t": "tsv", "|": "csv with bars"}
_NO_SEPARATOR = "\x1f"
_HEAD_CHARACTERS = 2**22


def decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, with every line end a line feed, and its encoding's name."""
    encodings = [encoding] if encoding else EXCEL_ENCODINGS
    decoded = UnicodeDammit(data, user_encodings=encodings)
    text, found = decoded.unicode_markup, decoded.original_encoding or "utf-8"
    if (
        text is None
        or decoded.contains_replacement_characters
        or found not in [*encodings, *UNICODE]
    ):
        raise unreadable(
            f"The file is not text in {' or '.join(encodings)}. Save it as 'CSV UTF-8' or .xlsx,"
            " or set 'read.encoding'."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n"), found


def delimited_sheets(text: str, encoding: str) -> list[Sheet]:
    """The text under each separator that splits its first rows, and as one column."""
    start = text[:_HEAD_CHARACTERS]
    sheets = []
    for separator in [*(mark for mark in FORMATS if mark in start), _NO_SEPARATOR]:
        try:
            head = [row[: MAX_COLUMNS + 1] for row in islice(_rows(start, separator), HEADER_ROWS)]
        except csv.Error:
            continue
        # Semicolons and tabs come from places where 1.234 may be a thousand.
        decimal = None if separator in ";\t" else "."
        load = partial(_load, text, separator)
        sheets.append(Sheet(FORMATS.get(separator, "csv"), head, load, decimal, encoding))
    if not sheets:
        raise unreadable("A quote in the first rows is never closed, or a cell is far too long.")
    return sheets


def _lines(text: str) -> Iterator[str]:
    return (line.group() for line in re.finditer(r".*\n|.+", text))


def _rows(text: str, separator: str) -> "Reader":
    return csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)


def _load(text: str, separator: str, header: int, positions: list[int]) -> list[Cells]:
    reader = _rows(text, separator)
    names = next(islice(reader, header, None))
    check_width(len(names))
    check_shape(text.count("\n") - reader.line_num, len(positions))
    start = sum(map(len, islice(_lines(text), reader.line_num)))
    # One column more than the header has, to catch a cell that an unquoted separator has split.
    last, spill = max(index for index, name in enumerate(names) if name.strip()), len(names)
    own_header = separator.join(map(str, range(spill + 1)))
    try:
        frame = pl.read_csv(
            f"{own_header}\n{text[start:]}".encode(),
            separator=separator,
            columns=sorted({*positions, last, spill}),
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.ComputeError:
        raise _misplaced_quote(text, separator, start) from None
    if frame[str(last)].has_nulls() or frame[str(spill)].count():
        _check_row_lengths(text, separator, header, range(last + 1, spill + 1))
    return columns_of(frame.select(map(str, positions)), header + 2)


def _check_row_lengths(text: str, separator: str, header: int, allowed: range) -> None:
    """A row with too few or too many cells has its values under the wrong names."""
    for number, row in enumerate(islice(_rows(text, separator), header + 1, None), header + 2):
        short = len(row) < allowed[0] and any(cell.strip() for cell in row[1:])
        if short or any(cell.strip() for cell in row[allowed[-1] :]):
            mend = (
                "Keep a separator for each empty cell, and check that the file is whole."
                if short
                else f"Put quotes around a cell that holds {separator!r}."
            )
            raise unreadable(
                f"Row {number} has {len(row)} cells, but the header has {allowed[0]}. {mend}",
                row=number,
            )


def _misplaced_quote(text: str, separator: str, start: int) -> InvalidInput:
    mark = re.escape(separator)
    cell = rf'(?:"(?:[^"]++|"")*+"|[^"{mark}\n]*+)'
    sound = re.compile(rf"(?:{cell}[{mark}\n])*+")
    match = sound.match(text, start)
    line = text.count("\n", 0, match.end() if match else 0) + 1
    return unreadable(
        f"Line {line} has a stray quote. Put quotes around the cell, and double those inside it.",
        row=line,
    )
