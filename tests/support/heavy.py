"""Small requests that ask for much work or memory."""

import gzip
import io
import json
from datetime import date, timedelta
from zipfile import ZIP_DEFLATED, ZipFile

import xlsxwriter


def wrong_items(context, count=50_000):
    return json.dumps({"business_context": context, "where": {"a": [[]] * count}}).encode()


def many_dates(context, column, lever, count=70_000):
    days = [str(date(2024, 1, 1) + timedelta(at % 240)) for at in range(count)]
    changes = [{"shift": 0.01, "window": {"start": day}} for day in days[:10]]
    return {"business_context": context, "where": {column: days}, "intervention": {lever: changes}}


def aliased_spec():
    names = ", ".join(["*name"] * 300)
    levels = ", ".join(f"l{at}: *names" for at in range(40))
    others = "".join(f"  v{at}: *variable\n" for at in range(40))
    first = f"aliases: [&name {'n' * 190}], levels: &levels {{l: &names [{names}], {levels}}}"
    lever = f"  x: &variable {{role: lever, {first}}}\n"
    return f"variables:\n  y: {{role: outcome}}\n{lever}{others}".encode()


def shared_string_workbook(header, rows=40_000):
    """Every row's first cell is one long string, which the file holds once."""
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, header)
        sheet.write(1, 0, "x" * 32_000)
    row = f'<row><c t="s"><v>{len(header)}</v></c></row>'.encode()
    with ZipFile(file) as small, ZipFile(large := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name in small.namelist():
            more = small.read(name).replace(b"</sheetData>", row * rows + b"</sheetData>")
            archive.writestr(name, more)
    return large.getvalue()


def gzipped_rows(header, rows):
    line = ",".join(["1"] * len(header)) + "\n"
    return gzip.compress((",".join(header) + "\n" + line * rows).encode(), 1)
