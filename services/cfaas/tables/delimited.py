"""CSV and its kin."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import chardet
import polars as pl

from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.tables.cells import Cells
from cfaas.tables.limits import MAX_COLUMNS, check_shape, check_width
from cfaas.tables.sheets import Sheet, columns_of, unreadable
from cfaas.tables.totals import PLAINLY_TOTAL

if TYPE_CHECKING:
    from _csv import Reader

EXCEL_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030"]
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][0-9@-\xff]*")
FORMATS = {",": "csv", ";": "csv with semicolons", "\t": "tsv", "|": "csv with bars"}
_NO_SEPARATOR = "\x1f"
_HEAD_CHARACTERS = 2**22


def decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, with every line end a line feed, and its encoding's name."""
    if encoding is None:
        # The detector is made for prose, so it is shown each word once, and none of the figures.
        words = b" ".join(dict.fromkeys(word[0] for word in _BEYOND_ASCII.finditer(data)))
        found = chardet.detect(words, include_encodings=EXCEL_ENCODINGS, compat_names=False)
        encoding = (found["encoding"] or "utf-8").removesuffix("-sig")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise unreadable(
            say(
                "The file is not text in {encoding}. Save it as 'CSV UTF-8' or .xlsx, or set"
                " 'read.encoding'.",
                encoding=encoding,
            )
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding


def delimited_sheets(text: str, encoding: str, depth: int) -> list[Sheet]:
    """The text under each separator that splits its first rows, and as one column."""
    start = text[:_HEAD_CHARACTERS]
    sheets = []
    for separator in [*(mark for mark in FORMATS if mark in start), _NO_SEPARATOR]:
        try:
            head = [row[: MAX_COLUMNS + 1] for row in islice(_rows(start, separator), depth)]
        except csv.Error:
            continue
        # Semicolons and tabs come from places where 1.234 may be a thousand.
        decimal = None if separator in ";\t" else "."
        load = partial(_load, text, separator)
        sheets.append(Sheet(FORMATS.get(separator, "csv"), head, load, decimal, encoding))
    if not sheets:
        raise unreadable(
            say("A quote in the first rows is never closed, or a cell is far too long.")
        )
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
    # Google Analytics names its total in a cell past the last column.
    names_total = pl.col(str(spill)).str.strip_chars().str.contains(PLAINLY_TOTAL)
    first = str(positions[0])
    frame = frame.with_columns(pl.when(names_total).then(str(spill)).otherwise(first).alias(first))
    if frame[str(last)].has_nulls() or frame[str(spill)].count():
        _check_row_lengths(text, separator, header, range(last + 1, spill + 1))
    return columns_of(frame.select(map(str, positions)), header + 2)


def _check_row_lengths(text: str, separator: str, header: int, allowed: range) -> None:
    """A row with too few or too many cells has its values under the wrong names."""
    for number, row in enumerate(islice(_rows(text, separator), header + 1, None), header + 2):
        short = len(row) < allowed[0] and any(cell.strip() for cell in row[1:])
        extra = " ".join(row[allowed[-1] :]).strip()
        if (short or extra) and not re.search(PLAINLY_TOTAL, extra or row[0].strip()):
            mend = (
                say("Keep a separator for each empty cell, and check that the file is whole.")
                if short
                else say("Put quotes around a cell that holds {separator!r}.", separator=separator)
            )
            raise unreadable(
                say(
                    "Row {number} has {count} cells, but the header has {allowed}. {mend}",
                    number=number,
                    count=len(row),
                    allowed=allowed[0],
                    mend=mend,
                ),
                row=number,
            )


def _misplaced_quote(text: str, separator: str, start: int) -> InvalidInput:
    mark = re.escape(separator)
    cell = rf'(?:"(?:[^"]++|"")*+"|[^"{mark}\n]*+)'
    sound = re.compile(rf"(?:{cell}[{mark}\n])*+")
    match = sound.match(text, start)
    line = text.count("\n", 0, match.end() if match else 0) + 1
    return unreadable(
        say(
            "Line {line} has a stray quote. Put quotes around the cell, and double those inside"
            " it.",
            line=line,
        ),
        row=line,
    )
