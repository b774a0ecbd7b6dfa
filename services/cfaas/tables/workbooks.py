"""Excel workbooks."""

import logging
from dataclasses import replace
from functools import partial

import fastexcel
import polars as pl
import polars.selectors as cs

from cfaas.errors import suggest
from cfaas.messages import say
from cfaas.tables.cells import Cells, fold
from cfaas.tables.limits import check_width
from cfaas.tables.sheets import Sheet, columns_of, unreadable

# It warns of every empty column.
logging.getLogger("fastexcel").setLevel(logging.ERROR)


def worksheets(data: bytes, wanted: str | None, depth: int) -> list[Sheet]:
    """The visible worksheets, or the one that `read.sheet` names, with `depth` rows in view."""
    book = fastexcel.read_excel(data)
    every = tuple(book.sheet_names)
    names = [name for name in every if not wanted or fold(name) == fold(wanted)]
    if not names:
        raise unreadable(
            say("There is no sheet '{wanted}'. {hint}", wanted=wanted, hint=suggest(wanted, every))
        )
    sheets = []
    for name in names:
        top = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=depth, dtypes="string")
        if wanted or top.visible == "visible":
            check_width(top.width)
            head = [list(row) for row in top.to_polars().fill_null("").rows()]
            load, height = partial(_load, book, name), top.total_height
            sheets.append(Sheet("excel", head, load, name=name, height=height, workbook=every))
    if not sheets:
        raise unreadable(say("Every sheet is hidden. Name one in 'read.sheet'."))
    return sheets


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
