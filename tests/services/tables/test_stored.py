"""Appending rows, and stored tables under a changed spec."""

from datetime import UTC, date, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Spec
from cfaas.tables import append_rows, conform, read_table
from tests.support.file_forms import CLEAN, FORMS, SPEC


def spec_of(x, **fields):
    variables = {"x": {"role": "lever"} | x, "y": {"role": "outcome"}}
    return Spec.model_validate({"time": "t", "variables": variables} | fields)


def appended(old, new, spec):
    stored = read_table(f"t,x,y\n{old}".encode(), spec).table
    upload = read_table(f"t,x,y\n{new}".encode(), spec, like=stored.schema)
    return append_rows(stored, upload.table, spec)


@pytest.mark.parametrize("form", FORMS)
def test_any_form_can_be_appended(form):
    stored = CLEAN.gather_every(3).with_columns(net_sales=0.0)
    new = read_table(FORMS[form], SPEC, like=stored.schema).table
    assert_frame_equal(append_rows(stored, new, SPEC), CLEAN, check_exact=True)


@pytest.mark.parametrize(
    ("old", "new", "variable", "expected"),
    [
        (["A1", "B2"], ["007", "1.10"], {}, ["A1", "B2", "007", "1.10"]),
        (["1", "2"], ["3a", "2"], {"kind": "category"}, ["1", "2", "3a", "2"]),
        (["North", "South"], ["north", "West"], {}, ["North", "South", "North", "West"]),
        (["001aB", "x"], ["001Ab", "x"], {}, ["001aB", "x", "001Ab", "x"]),
        (["Y", "M"], ["Y", "N"], {}, ["Y", "M", "Y", "N"]),
        (["0", "1"], ["是", "否"], {}, [0, 1, 1, 0]),
        (["yes", "no"], ["0", "1"], {}, ["yes", "no", "no", "yes"]),
        (["a", "b"], ["", ""], {"blank": "unknown"}, ["a", "b", None, None]),
    ],
)
def test_new_values_are_spelled_as_the_stored_ones(old, new, variable, expected):
    rows = "1,{},5\n2,{},6".format(*old), "3,{},7\n4,{},8".format(*new)
    assert appended(*rows, spec_of(variable))["x"].to_list() == expected


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("1,2.5,5", "2,oops,5", "Row 2, column 'x'"),
        ("1,2.5,5", "2,yes,5", "stored rows hold numbers"),
        ("1,1,5", "2024-01-01,1,5", "whole numbers"),
        ("2024-01-01,1,5", "2024-01-02 10:00,1,5", "time of day"),
        ("2024-01-01 10:00,1,5", "2024-01-02 10:00Z,1,5", "read.timezone"),
    ],
)
def test_rows_unlike_the_stored_ones_are_refused(old, new, words):
    with pytest.raises(InvalidInput, match=words):
        appended(old, new, spec_of({}))


def test_new_times_join_the_stored_zone():
    table = appended("2024-01-01 10:00+08:00,1,5", "2024-01-02,1,5", spec_of({}))
    assert table["t"][1] == datetime(2024, 1, 1, 16, tzinfo=UTC)


def test_without_a_time_no_rows_merge():
    assert appended("1,1,5", "1,1,5", spec_of({}, time=None)).height == 2


def test_transactions_replace_no_rows():
    assert appended("1,1,5", "1,1,5\n1,2,6", spec_of({}, transactions=True)).height == 3


def test_another_spelling_never_replaces_an_entitys_rows():
    spec = spec_of({"role": "label"}, entity="x")
    assert appended("1,001aB,5", "1,001Ab,6", spec)["y"].to_list() == [6, 5]
    assert appended("1,North,5", "2,north,6", spec)["x"].to_list() == ["North", "North"]
    with pytest.raises(InvalidInput, match=r"'north' have the same times as .* 'North'"):
        appended("1,North,5", "1,north,6", spec)
    listed = spec_of({"role": "label", "levels": {"North": [], "north": []}}, entity="x")
    assert appended("1,North,5", "1,north,6", listed).height == 2


def test_added_rows_follow_what_the_first_file_proved():
    spec = spec_of({})
    first = read_table(b"t;x;y\n31/07/2024;1,5;5", spec)
    added, like = b"t;x;y\n01/08/2024;1,250;6", first.table.schema
    with pytest.raises(InvalidInput, match=r"read\.d"):
        read_table(added, spec, like=like)
    second = read_table(added, spec, like=like, earlier=first.report.conventions)
    assert second.table.row(0) == (date(2024, 8, 1), 1.25, 6)
    assert second.report.conventions == first.report.conventions
    american = read_table(b"t,x,y\n08/13/2024,1,6", spec, earlier=first.report.conventions)
    assert american.table["t"][0] == date(2024, 8, 13)


@pytest.mark.parametrize("time", ["t", None])
def test_an_append_keeps_columns_that_the_spec_no_longer_names(time):
    whole = spec_of({"blank": "unknown"}, time=time)
    stored = read_table(b"t,x,y\n1,10,5\n2,20,6\n", whole).table
    narrow = Spec.model_validate({"time": time, "variables": {"y": {"role": "outcome"}}})
    stored = conform(stored, narrow)
    new = read_table(b"t,y\n2,7\n3,8\n", narrow, like=stored.schema).table
    restored = conform(append_rows(stored, new, narrow), whole).sort("y")
    assert restored["x"].to_list() == ([10, 20, None] if time else [10, 20, None, None])


def test_conform_follows_the_spec():
    stored = read_table(b"t,x,y\n1,10,5\n2,20,6\n", spec_of({})).table
    as_levels = conform(stored, spec_of({"kind": "category"}))
    assert as_levels["x"].dtype == pl.Int64
    assert_frame_equal(conform(as_levels, spec_of({})), stored)
    assert_frame_equal(conform(CLEAN, SPEC), CLEAN)


def test_conform_refuses_what_an_upload_would():
    with pytest.raises(InvalidInput, match="duplicates"):
        conform(CLEAN, SPEC.model_copy(update={"entity": None}))
    with pytest.raises(InvalidInput, match="not a number"):
        conform(pl.DataFrame({"t": [1], "x": ["a"], "y": [1.0]}), spec_of({"kind": "number"}))
