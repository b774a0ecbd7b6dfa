"""A table past a limit is refused before it is parsed."""

import gzip
import io
import pickle
import zipfile

import polars as pl
import pytest

from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Spec
from cfaas.tables import counting, draft_spec, limits, read_table
from cfaas.tables.limits import MAX_COLUMNS, MAX_LEVELS
from tests.support.file_forms import parquet, workbook

SPEC = Spec.model_validate({"variables": {"x": {"role": "lever"}, "y": {"role": "outcome"}}})
# Parsed, these rows would be refused for their cells.
BAD_ROWS = b"x,y\n" + b"1,2,3\n" * 500


def code_of(data, **options):
    with pytest.raises(InvalidInput) as caught:
        read_table(data, SPEC, **options)
    return caught.value.code


def swollen_workbook():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
        archive.infolist()[0].file_size = 2**31 - 1
    return out.getvalue()


def test_files_past_a_stated_limit_are_refused(monkeypatch):
    assert code_of(swollen_workbook()) == "table_too_large"
    assert code_of(b"x,y" + b",z" * MAX_COLUMNS + b"\n1,2\n") == "table_too_large"
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    assert code_of(gzip.compress(BAD_ROWS)) == "table_too_large"


@pytest.mark.parametrize(
    "data",
    [
        BAD_ROWS,
        BAD_ROWS.replace(b"\n", b"\r"),
        gzip.compress(BAD_ROWS),
        parquet(pl.DataFrame({"x": [[1]] * 500, "y": 1})),
        workbook({"Sheet": [["x", "y"], *[[1, 2]] * 499, [1, "oops"]]}),
        b"x,y\n" + b"1,2\n" * 201,
    ],
    ids=["csv", "old mac", "gzip", "parquet", "xlsx", "one too many"],
)
def test_rows_past_the_plan_are_refused_from_their_count(data, monkeypatch):
    monkeypatch.delattr(gzip, "decompress")
    assert code_of(data, max_rows=200) == "quota_exceeded"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_line_breaks_that_end_no_row_are_not_counted(encoding, monkeypatch):
    monkeypatch.setattr(counting, "_CHUNK_BYTES", 101)
    data = ("x,y,note\r\n" + '1,2,"a\n""b""\nc"\r\n,,\r\n\r\n3,4,上上\r\n' * 200).encode(encoding)
    for saved in data, gzip.compress(data):
        assert read_table(saved, SPEC, max_rows=400).report.rows == 400


def test_results_and_refusals_can_leave_a_child_process():
    data = b"x,y\n1,2\n3,4\n"
    upload, draft = pickle.loads(pickle.dumps((read_table(data, SPEC), draft_spec(data))))
    assert (upload.table.height, draft) == (2, draft_spec(data))
    with pytest.raises(InvalidInput) as caught:
        read_table(data + b"5,oops\n", SPEC)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.code, copy.extra) == ("bad_cell", {"row": 4, "column": "y"})


def test_levels_are_limited_for_a_category_but_not_a_label():
    data = "x,y\n" + "".join(f"level {n},{n}\n" for n in range(MAX_LEVELS + 1))
    with pytest.raises(InvalidInput, match="1,001 levels"):
        read_table(data.encode(), SPEC)
    labelled = Spec.model_validate(
        {"variables": {"x": {"role": "label"}, "y": {"role": "outcome"}}}
    )
    assert read_table(data.encode(), labelled).report.rows == MAX_LEVELS + 1
