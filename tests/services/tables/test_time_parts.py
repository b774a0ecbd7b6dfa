"""Several columns that together give the time."""

import io
from datetime import UTC, date, datetime, time

import polars as pl
import pytest
from pydantic import ValidationError

from cfaas.engine.frame import read_frame
from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Spec
from cfaas.tables import append_rows, conform, draft_spec, read_table

Y = {"y": {"role": "outcome"}}
BERLIN = {"timezone": "Europe/Berlin"}


def spec_of(time, **fields):
    return Spec.model_validate({"time": time, "variables": Y} | fields)


def read(header, *rows, first=0, **fields):
    """The spec, and the table of these times with outcomes that count up from `first`."""
    spec = spec_of(header.split(","), **fields)
    lines = [f"{header},y", *(f"{row},{first + at}" for at, row in enumerate(rows))]
    return spec, read_table("\n".join(lines).encode(), spec).table


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("Date,Hour", "25/12/2017,8", datetime(2017, 12, 25, 8)),
        ("Date,Hour", "20171225,0", datetime(2017, 12, 25)),
        ("Date,Hour", "2017-12-25,24", datetime(2017, 12, 25, 23)),
        ("Hour,Date", "8,2017-12-25", datetime(2017, 12, 25, 8)),
        ("Date,Hour,Minute", "2017-12-25,8,15", datetime(2017, 12, 25, 8, 15)),
        ("Date,Time", "2017-12-25,2:30 PM", datetime(2017, 12, 25, 14, 30)),
        ("Date,Hour", "2017-12-25,3pm", datetime(2017, 12, 25, 15)),
        ("Date,Time", "2017-12-25,08:00:30", datetime(2017, 12, 25, 8, 0, 30)),
        ("Date,Time", "2017-12-25,24:00", datetime(2017, 12, 26)),
        ("日期,小时", "2017年12月25日,8时", datetime(2017, 12, 25, 8)),
        ("Year,Month", "2024,Mar", date(2024, 3, 1)),
        ("年,月,日", "2024年,3月,5日", date(2024, 3, 5)),
        ("day,month,year", "5,3,2024", date(2024, 3, 5)),
        ("an,mois,jour,heure", "2024,3,5,7", datetime(2024, 3, 5, 7)),
        ("Year,Quarter", "2024,Q3", date(2024, 7, 1)),
        ("Year,Week", "2020,1", date(2019, 12, 30)),
    ],
)
def test_the_parts_give_one_time_which_survives_storage(header, row, expected):
    spec, table = read(header, row)
    assert table[header.replace(",", "+")].to_list() == [expected]
    assert conform(table, spec).equals(table)


@pytest.mark.parametrize("form", ["write_parquet", "write_excel"])
def test_typed_dates_and_times_of_day(form):
    clocks, file = [time(0), time(8, 30)], io.BytesIO()
    getattr(pl.DataFrame({"d": [date(2024, 3, 5)] * 2, "t": clocks, "y": [1, 2]}), form)(file)
    table = read_table(file.getvalue(), spec_of(["d", "t"])).table
    assert table["d+t"].to_list() == [datetime(2024, 3, 5), datetime(2024, 3, 5, 8, 30)]


@pytest.mark.parametrize(
    ("header", "rows", "code", "said"),
    [
        ("Date,Hour", ["2024-03-05,25"], "bad_cell", "Row 2, column 'Hour'.*0 to 24"),
        ("Date,Hour", ["2024-03-05,1.5"], "bad_cell", "whole number"),
        ("Date,Hour", ["2024-03-05,1", "2024-03-05,"], "bad_cell", "Row 3.*part of the time"),
        ("Date,Hour", ["2024-03-05,0", "2024-03-05,24"], "bad_cell", "or from 1 to 24"),
        ("Date,Hour", ["2024-03-05 08:00,8"], "bad_cell", "time of day already"),
        ("Date,Hour", ["01/02/2024,8"], "ambiguous_table", "date_order"),
        ("Date,Hour", ["2024-03-05,8"] * 2, "duplicate_rows", "Rows 2 and 3"),
        ("Date,Time", ["2024-03-05,08:61"], "bad_cell", "not a time of day"),
        ("Date,Time", ["2024-03-05,08:00 sharp"], "bad_cell", "not a time of day"),
        ("Date,Time", ["2024-03-05,08:00+02:00"], "bad_cell", "read.timezone"),
        ("Year,Month,Day", ["2023,2,29"], "bad_cell", "end of its month"),
        ("Year,Week", ["2023,53"], "bad_cell", "ISO weeks"),
        ("Month,Day", ["2,28"], "bad_time_columns", "'Month' as the month, 'Day' as the day"),
        ("From,To", ["2024-03-05,2024-03-06"], "bad_time_columns", "'To' as the date"),
    ],
)
def test_a_refusal_names_its_cause(header, rows, code, said):
    with pytest.raises(InvalidInput, match=said) as refusal:
        read(header, *rows)
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"time": []}, "at least 1"),
        ({"time": ["d", "d"]}, "twice"),
        ({"entity": "h"}, "both the time and the entity"),
        ({"variables": Y | {"h": {"role": "lever"}}}, "identifies rows"),
        ({"variables": Y | {"d+h": {"role": "label"}}}, "name of the time"),
        ({"variables": {"y": {"role": "outcome", "parents": ["h"]}}}, "Make it a condition"),
    ],
)
def test_a_spec_that_misuses_a_part_is_refused(fields, said):
    with pytest.raises(ValidationError, match=said):
        spec_of(**{"time": ["d", "h"]} | fields)


def test_new_rows_replace_old_ones_and_count_hours_as_they_do():
    spec, old = read("Date,Hour", "2024-03-05,1", "2024-03-05,24")
    _, new = read("Date,Hour", "2024-03-05,1", "2024-03-06,1", first=10)
    assert append_rows(old, new, spec).select("Date+Hour", "y").rows() == [
        (datetime(2024, 3, 5, 0), 10),
        (datetime(2024, 3, 5, 23), 1),
        (datetime(2024, 3, 6, 0), 11),
    ]
    with pytest.raises(InvalidInput, match="stored rows' '1'"):
        append_rows(old, read("Date,Hour", "2024-03-06,08:00")[1], spec)


def test_a_repeated_hour_keeps_both_passes_through_an_append():
    night = [f"2024-10-27,{hour}" for hour in (1, 2, 2, 3)]
    spec, old = read("Date,Hour", *night, read=BERLIN)
    _, new = read("Date,Hour", "2024-10-27,0", *night[:3], first=10, read=BERLIN)
    both = append_rows(old, new, spec)
    assert both["y"].to_list() == [10, 11, 12, 13, 3]
    assert [moment.astimezone(UTC).hour for moment in both["Date+Hour"]] == [22, 23, 0, 1, 2]
    with pytest.raises(InvalidInput, match="never happened"):
        read("Date,Hour", "2024-03-31,2", read=BERLIN)


def test_a_stored_table_follows_its_spec_both_ways():
    spec, table = read("Date,Hour", "2024-03-05,8", "2024-03-05,10", "2024-03-06,8")
    panel = conform(table, spec_of("Date", entity="Hour"))
    assert panel["Date"].dtype == pl.Date
    assert conform(panel, spec).equals(table)
    zoned = conform(table, spec_of(spec.time, read=BERLIN))
    assert zoned["Date+Hour"][0] == datetime(2024, 3, 5, 7, tzinfo=UTC)


@pytest.mark.parametrize(
    ("header", "rows", "following"),
    [
        ("Date,Hour", ["2024-03-05,23", "2024-03-05,24"], ["2024-03-06", 1]),
        ("Date,Time", ["2024-03-05,23:00", "2024-03-05,23:30"], ["2024-03-06", "00:00"]),
        ("Date,Time", ["2024-03-04,24:00", "2024-03-05,12:00"], ["2024-03-05", "24:00"]),
        ("Year,Month", ["2023,11", "2023,12"], [2024, 1]),
        ("Year,Week", ["2019,51", "2019,52"], [2020, 1]),
    ],
)
def test_the_calendar_gives_each_part_its_future(header, rows, following):
    spec, table = read(header, *rows)
    frame, _, _ = read_frame(spec, table)
    assert [frame.level(name, frame.scheduled[name][0]) for name in spec.time] == following


@pytest.mark.parametrize(
    ("header", "row", "time", "entity"),
    [
        ("Date,Hour", "0{a}/12/2017,{b}", ["Date", "Hour"], None),
        ("Date,Time", "2017-12-0{a},0{b}:00", ["Date", "Time"], None),
        ("year,month,store", "2020,{a},s{b}", ["year", "month"], "store"),
        ("Date,Hour", "2017-0{a}-0{b},{b}", "Date", None),
    ],
)
def test_a_draft_proposes_parts_only_where_rows_need_them(header, row, time, entity):
    rows = [f"{row.format(a=a, b=b)},{a * b}" for a in range(1, 7) for b in range(2, 7)]
    spec = draft_spec("\n".join([f"{header},sales", *rows]).encode())
    assert (spec.time, spec.entity) == (time, entity)
    assert not spec.variables.keys() & set(spec.time_parts)
