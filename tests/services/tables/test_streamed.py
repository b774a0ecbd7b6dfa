"""Rows that are streamed one at a time make the table that one upload would."""

import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Spec
from cfaas.tables import conform, read_table
from cfaas.tables.streamed import BatchReader, with_streamed

VARIABLES = {"on": {"role": "lever"}, "kind": {"role": "condition"}, "y": {"role": "outcome"}}


def record(at, **fields):
    return {
        "on": ["no", "yes"][at % 2],
        "kind": ["Dry", "Wet", "Icy"][at % 3],
        "y": at + 0.5,
    } | fields


LAYOUTS = {
    "no time": ({}, lambda at: record(at)),
    "whole numbers": ({"time": "t", "entity": "e"}, lambda at: record(at, t=at // 2, e=at % 2 + 7)),
    "day first": (
        {"time": "t"},
        lambda at: record(at, t=f"{at % 28 + 1:02}/{at // 28 + 1:02}/2024"),
    ),
    "hours to 24": (
        {"time": ["d", "h"]},
        lambda at: record(at, d=f"2024-03-0{at // 24 + 1}", h=at % 24 + 1),
    ),
    "orders": ({"time": "t", "transactions": True}, lambda at: record(at, t=at // 5)),
}


def lines(records):
    return "".join(json.dumps(one) + "\n" for one in records).encode()


def reader_of(keys, records):
    spec = Spec.model_validate(keys | {"variables": VARIABLES})
    upload = read_table(lines(records), spec)
    return spec, upload.table, BatchReader.of(upload.table, spec, upload.report.conventions)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_single_rows_join_as_an_upload_would(layout):
    keys, make = LAYOUTS[layout]
    records = list(map(make, range(52)))
    spec, table, reader = reader_of(keys, records[:46])
    respelled = [one | {"on": one["on"] == "yes", "kind": one["kind"].upper()} for one in records]
    sent = respelled[:45:-1] + (respelled[44:48] if keys and "transactions" not in keys else [])
    joined = with_streamed(table, [reader.read(lines([one])) for one in sent], spec)
    assert_frame_equal(conform(joined, spec), read_table(lines(records), spec).table)


def test_a_row_that_would_spoil_the_table_is_refused():
    _, _, reader = reader_of({"time": "t"}, [record(at, t=at) for at in range(30)])
    for spoiled in ({"y": "lots"}, {"t": "2024-01-01"}, {"t": None}):
        with pytest.raises(InvalidInput):
            reader.read(lines([record(30, t=30) | spoiled]))
    assert reader.read(lines([record(30, t=30, y=None)]))["y"].dtype == pl.Float64


def test_a_row_that_leaves_a_column_out_is_refused_whatever_comes_with_it():
    _, _, reader = reader_of({"time": "t"}, [record(at, t=at) for at in range(30)])
    slip = {"t": 31, "on": "no", "kind": "Dry", "yy": 1}
    with pytest.raises(InvalidInput, match="has no 'y'") as refusal:
        reader.read(b"\xef\xbb\xbf\r\n" + lines([record(30, t=30), slip]))
    assert refusal.value.extra["line"] == 3


def test_a_stated_decimal_comma_is_only_for_numbers_in_text():
    keys = {"time": "t", "read": {"decimal": ","}}
    _, _, reader = reader_of(keys, [record(at, t=at, y=f"{at},5") for at in range(30)])
    sent = [record(at, t=at, y=y) for at, y in enumerate([1.234, "1,234", "1.234", None, 2.5])]
    assert reader.read(lines(sent))["y"].to_list() == [1.234, 1.234, 1234, None, 2.5]


@pytest.mark.parametrize(
    ("time", "why"),
    [
        ("2024-10-27 02:00", "came twice"),
        (20_023, "from 1970"),
        ("2204-10-27 05:00", "is far from"),
        ("1970-01-01 00:00", "is far from"),
    ],
)
def test_a_time_that_would_misplace_its_row_is_refused(time, why):
    keys = {"time": "t", "read": {"timezone": "Europe/Berlin"}}
    history = [record(at, t=f"2024-10-26 {at:02}:00") for at in range(24)]
    spec, table, reader = reader_of(keys, history)
    with pytest.raises(InvalidInput, match=why):
        reader.read(lines([record(0, t=time)]))
    sound = ["2024-10-27T02:00+02:00", "2024-10-27T02:00+01:00", "2025-06-01 00:00"]
    batches = [reader.read(lines([record(0, t=one)])) for one in sound]
    assert with_streamed(table, batches, spec).height == 24 + 3
