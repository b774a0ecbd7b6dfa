"""Excel workbooks."""

import io
import logging
from dataclasses import replace
from functools import partial
from zipfile import ZipFile

import fastexcel
import polars as pl
import polars.selectors as cs

from cfaas.errors import suggest
from cfaas.tables.cells import Cells, fold
from cfaas.tables.limits import HEADER_ROWS, MAX_SHEET_CELLS, check_limit, check_width
from cfaas.tables.sheets import Sheet, columns_of, unreadable

_CHUNK_BYTES = 2**23
_FILLED_CELL = r"""<(?:\w+:)?c\s(?:[^>]*\s)?r=["'][A-Za-z]+\d+["'](?:[^>]*[^/>])?>"""

# It warns of every empty column.
logging.getLogger("fastexcel").setLevel(logging.ERROR)


def worksheets(data: bytes, wanted: str | None) -> list[Sheet]:
    """The visible worksheets, or the one that `read.sheet` names."""
    with ZipFile(io.BytesIO(data)) as archive:
        for part in archive.namelist():
            _check_extent(archive, part)
    book = fastexcel.read_excel(data)
    names = [name for name in book.sheet_names if not wanted or fold(name) == fold(wanted)]
    if not names:
        raise unreadable(f"There is no sheet '{wanted}'. {suggest(wanted, book.sheet_names)}")
    sheets = []
    for name in names:
        top = book.load_sheet(
            name, header_row=None, skip_rows=0, n_rows=HEADER_ROWS, dtypes="string"
        )
        if wanted or top.visible == "visible":
            check_width(top.width)
            head = [list(row) for row in top.to_polars().fill_null("").rows()]
            sheets.append(Sheet("excel", head, partial(_load, book, name), name=name))
    if not sheets:
        raise unreadable("Every sheet is hidden. Name one in 'read.sheet'.")
    return sheets


def _check_extent(archive: ZipFile, part: str) -> None:
    """The library sets aside the whole rectangle, so one far-off cell could take all memory."""
    height = width = 0
    with archive.open(part) as stream:
        overlap = b""
        while chunk := stream.read(_CHUNK_BYTES):
            markup = pl.Series([(overlap + chunk).decode("latin-1")])
            overlap = chunk[-1000:]
            cells = markup.str.extract_all(_FILLED_CELL)[0].str.extract(r"""\sr=["'](\w+)""")
            if cells.is_empty():
                continue
            letters = cells.str.strip_chars_end("0123456789").unique()
            rows = cells.str.extract(r"(\d{1,15})").cast(pl.Int64)
            width = max(width, *map(_column_number, letters))
            height = max(height, rows.top_k(1).item())
            check_limit(
                height * width,
                MAX_SHEET_CELLS,
                "cells in one worksheet",
                "Clear stray cells far from the table, or save it as CSV.",
            )


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters[:8].upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def _load(book: fastexcel.ExcelReader, name: str, header: int, positions: list[int]) -> list[Cells]:
    def read(dtype: fastexcel.DType | None) -> list[Cells]:
        sheet = book.load_sheet(
            name,
            header_row=None,
            skip_rows=header + 1,
            schema_sample_rows=None,
            use_columns=lambda column: column.index in positions,
            dtypes=dtype,
        )
        # Times are stored as fractions of a day, and drift when they are filled down.
        frame = sheet.to_polars().with_columns(cs.datetime().dt.round("1s"))
        return columns_of(frame, header + 2)

    columns = read(None)
    if any(c.is_text and c.values.cast(pl.Float64, strict=False).count() for c in columns):
        # Only a true number can be read as a truth value, which tells it from text like "1.234".
        for index, (number, truth) in enumerate(zip(read("float"), read("boolean"), strict=True)):
            if columns[index].is_text:
                exact = number.values.set(truth.values.is_null(), None)
                columns[index] = replace(columns[index], exact=exact)
    return columns
