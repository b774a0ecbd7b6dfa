"""Tells a file's format from its bytes, since a `Content-Type` is so often wrong."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import BadZipFile, ZipFile

import polars as pl
from fastexcel import FastExcelError

from cfaas.messages import say
from cfaas.schemas.spec import ReadSettings
from cfaas.tables.counting import running_row_counts
from cfaas.tables.delimited import decode, delimited_sheets
from cfaas.tables.limits import HEADER_ROWS, MAX_ROWS, check_bytes, check_quota, check_shape
from cfaas.tables.records import json_lines_sheet, parquet_sheet
from cfaas.tables.sheets import Sheet, unreadable
from cfaas.tables.workbooks import worksheets

_GZIP, _ZIP, _PARQUET, _OLD_OFFICE = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_DAMAGE = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    FastExcelError,
    BadZipFile,
    csv.Error,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,  # A locked archive, or an unknown compression.
    ValueError,
)


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Turns what the file libraries raise for a broken file into a refusal."""
    try:
        yield
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0][:200]
        raise unreadable(
            say("The file is damaged or cut short ({cause}). Save it again.", cause=cause)
        ) from None


def open_sheets(data: bytes, settings: ReadSettings, max_rows: int | None = None) -> list[Sheet]:
    check_bytes(len(data))
    depth = HEADER_ROWS + (settings.header_row or 0)
    if data.startswith(_GZIP):
        _check_size(gzip.GzipFile(fileobj=io.BytesIO(data)), max_rows, 2 * depth)
        data = gzip.decompress(data)
    elif data.count(b"\n") + data.count(b"\r") > min(max_rows or MAX_ROWS, MAX_ROWS):
        _check_size(io.BytesIO(data), max_rows, 2 * depth)
    if data.startswith(_ZIP):
        with ZipFile(io.BytesIO(data)) as archive:
            # Python reads no more of a member than its declared size.
            check_bytes(sum(member.file_size for member in archive.infolist()))
            if "xl/workbook.xml" not in archive.namelist():
                raise unreadable(
                    say("The archive is not an .xlsx workbook. Save it as .xlsx or CSV.")
                )
        return worksheets(data, settings.sheet, depth)
    if data.startswith(_OLD_OFFICE):
        raise unreadable(
            say("This is an .xls file or has a password. Save it as an open .xlsx or CSV.")
        )
    if data.startswith(_PARQUET) and b"\0" in data:
        return [parquet_sheet(data)]
    if not re.search(rb"[^\s\0\xef\xbb\xbf\xff\xfe]", data):  # Only spaces and a byte-order mark.
        raise unreadable(
            say("The file is empty. Check that the export finished, and send it again.")
        )
    text, encoding = decode(data, settings.encoding)
    if re.match(r'\s*+((#|//|```).*+\s*+)?\{\s*"', text):
        return [json_lines_sheet(text, settings.decimal)]
    if re.match(r"\s*(\[\s*\{|<[!?a-zA-Z])|--\S+\nContent-", text):
        raise unreadable(
            say(
                "This is a JSON array, a web page or a form. Send the file itself: CSV, TSV,"
                " .xlsx, Parquet, or JSON Lines with one object a line."
            )
        )
    return delimited_sheets(text, encoding, depth)


def _check_size(stream: io.BufferedIOBase, max_rows: int | None, spare: int) -> None:
    """Reads it through, keeping nothing. `spare` rows may be titles and footnotes."""
    is_text = not stream.read(4).startswith((_ZIP, _PARQUET, _OLD_OFFICE))
    stream.seek(0)
    for rows in running_row_counts(stream):
        check_bytes(stream.tell())
        if is_text:
            check_quota(rows - spare, max_rows)
            check_shape(rows - spare)
