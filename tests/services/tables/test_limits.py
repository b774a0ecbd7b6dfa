"""Past a limit the refusal comes before the memory is spent."""

import gzip
import io
import subprocess
import sys
import zipfile

import polars as pl
import pytest
import xlsxwriter

from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Spec
from cfaas.tables import read_table
from cfaas.tables.limits import MAX_COLUMNS, MAX_LEVELS, MAX_ROWS
from tests.support.file_forms import parquet

SPEC = Spec.model_validate({"variables": {"x": {"role": "lever"}, "y": {"role": "outcome"}}})
MEGABYTE = b"0" * 2**20
# RLIMIT_AS would count the address space that threads reserve, so the peak is read afterwards.
READ_EACH = f"""
import pathlib, re, sys
from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Spec
from cfaas.tables import read_table
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        read_table(path.read_bytes(), Spec.model_validate({SPEC.model_dump()}))
    except InvalidInput as error:
        print(path.name, error.code)
print("peak", re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def swollen_workbook():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
        archive.infolist()[0].file_size = 2**31 - 1
    return out.getvalue()


def workbook_with_a_far_cell():
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        sheet.write(1_048_575, 16_383, "stray")
    return out.getvalue()


def constant_parquet(rows, x):
    return parquet(pl.select(x=pl.repeat(x, rows).cast(pl.Categorical), y=True))


@pytest.mark.skipif(sys.platform != "linux", reason="The peak is read from /proc.")
def test_files_past_a_limit_are_refused_in_little_memory(tmp_path):
    files = {
        "gzip": gzip.compress(MEGABYTE) * 1025,
        "xlsx": swollen_workbook(),
        "far": workbook_with_a_far_cell(),
        "rows": b"x,y\n" + b"1,2\n" * (MAX_ROWS + 1),
        "parquet": constant_parquet(MAX_ROWS + 1, "a"),
        "long-text": constant_parquet(200_000, "a" * 10_000),
        "columns": b"x,y" + b",z" * MAX_COLUMNS + b"\n1,2\n",
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    command = [sys.executable, "-c", READ_EACH, tmp_path]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    results = dict(line.split() for line in output.splitlines())
    assert int(results.pop("peak")) < 500_000  # kB
    assert results == dict.fromkeys(files, "table_too_large")


def test_levels_are_limited_for_a_category_but_not_a_label():
    data = "x,y\n" + "".join(f"level {n},{n}\n" for n in range(MAX_LEVELS + 1))
    with pytest.raises(InvalidInput, match="1,001 levels"):
        read_table(data.encode(), SPEC)
    labelled = Spec.model_validate(
        {"variables": {"x": {"role": "label"}, "y": {"role": "outcome"}}}
    )
    assert read_table(data.encode(), labelled).report.rows == MAX_LEVELS + 1
