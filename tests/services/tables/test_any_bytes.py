"""Whatever is sent gives a table or a refusal, and never another exception."""

from contextlib import suppress

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from polars.testing.parametric import column, dataframes

from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Spec
from cfaas.tables import append_rows, conform, draft_spec, read_table
from tests.support.file_forms import FORMS, SPEC, parquet, text, workbook

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)

PIECES = [
    *"0123456789.,-+()%$€ :/\"'eTZ年月日是\0\n",
    "2024",
    "2024-03-05",
    "03",
    "yes",
    "NA",
    "Total",
]
WHOLE = ["", "1", "2", "0.5", "1,5", "1,234", "a", "no", "2024-03-05", "2024-03-05 02:30+01:00"]
cell = st.sampled_from(WHOLE) | st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
grids = st.lists(st.tuples(st.sampled_from(WHOLE) | st.integers(0, 99), cell, cell), max_size=4)
specs = st.builds(
    lambda keys, role, kind, read: Spec.model_validate(
        keys
        | {"variables": {"x": {"role": role, "kind": kind}, "y": {"role": "outcome"}}, "read": read}
    ),
    st.sampled_from([{}, {"time": "t"}, {"time": "t", "entity": "x"}, {"time": "x"}]),
    st.sampled_from(["condition", "label"]),
    st.sampled_from([None, "number", "binary", "category"]),
    st.sampled_from([{}, {"timezone": "Europe/Berlin", "decimal": ",", "missing": ["1"]}]),
)


def check(data, spec):
    with suppress(InvalidInput):
        read_table(data, draft_spec(data))
    try:
        upload = read_table(data, spec)
    except InvalidInput as refusal:
        assert refusal.detail.encode()
        return
    table = upload.table
    assert table.columns == spec.columns and table.height == upload.report.rows > 0
    assert {t.base_type() for t in table.dtypes} <= {
        *(pl.Int64, pl.Float64, pl.String, pl.Date, pl.Datetime)
    }
    assert_frame_equal(conform(table, spec), table)
    again = append_rows(table, read_table(data, spec, like=table.schema).table, spec)
    assert again.height == table.height * (1 if spec.time else 2)


@quick
@given(st.sampled_from([b"", b"t,x,y\n", b'{"y":', b"\x1f\x8b", b"PAR1"]), st.binary(), specs)
def test_arbitrary_bytes(start, rest, spec):
    check(start + rest, spec)


@quick
@given(grids, st.sampled_from([",", ";", "xlsx"]), specs)
def test_arbitrary_cells(rows, form, spec):
    rows = [["t", "x", "y"], *rows]
    check(workbook({"S": rows}) if form == "xlsx" else text(rows, [], delimiter=form), spec)


@quick
@given(dataframes([column(name) for name in "txy"], max_size=3, allow_time_zones=False), specs)
def test_arbitrary_types(frame, spec):
    check(parquet(frame), spec)


@quick
@given(st.sampled_from(sorted(FORMS)), st.floats(0, 1), st.binary(max_size=4), st.integers(0, 4))
def test_damaged_files(form, place, inserted, removed):
    data = FORMS[form]
    at = int(place * len(data))
    check(data[:at] + inserted + data[at + removed :], SPEC)
