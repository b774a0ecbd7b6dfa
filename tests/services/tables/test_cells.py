"""What single cells mean, and refusals that name the row, the column and the mend."""

from datetime import UTC, date, datetime

import polars as pl
import pytest

from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Spec
from cfaas.tables import read_table
from tests.support.file_forms import json_lines, parquet, text, workbook


def spec_of(x=None, **fields):
    variables = {"y": {"role": "outcome"}} | ({"x": {"role": "lever"} | x} if x is not None else {})
    return Spec.model_validate({"variables": variables, **fields})


def column(cells, x=None, read=None, **saved):
    """These cells, read as the lever `x`, in the file's order."""
    data = text([[step, cell, 1] for step, cell in enumerate(cells)], ["t", "x", "y"], **saved)
    return read_table(data, spec_of(x or {}, time="t", read=read or {})).table["x"].to_list()


def times(cells, name="t", **read):
    """These cells, read as the time, in the file's order."""
    data = text([[cell, row] for row, cell in enumerate(cells)], [name, "y"])
    return read_table(data, spec_of(time=name, read=read)).table.sort("y")[name]


def refusal(call, *args, **kwargs):
    with pytest.raises(InvalidInput) as caught:
        call(*args, **kwargs)
    return caught.value


@pytest.mark.parametrize(
    ("cells", "variable", "expected"),
    [
        (["1,234", "1,234,567"], {}, [1234, 1234567]),
        (["1,234", "0,125"], {}, [1.234, 0.125]),
        (["1.234", "5.678"], {}, [1.234, 5.678]),
        (["1.234", "1.234.567"], {}, [1234, 1234567]),
        (["12,34,567", "1e3", "-1,200.5"], {}, [1234567, 1000, -1200.5]),
        (["$ (5.50)", "-$3", "$-4", " $-   "], {}, [-5.5, -3, -4, 0]),
        (["5元", "￥6", "¥7"], {}, [5, 6, 7]),
        (["96.7%", "0"], {}, [0.967, 0]),
        (["12%", "7"], {"unit": "%"}, [12, 7]),
        (["12%", "7%"], {"max": 50}, [12, 7]),
        (["12 kg", "3kg"], {"unit": "kg"}, [12, 3]),
        (["1", "NA", "NaN", "#N/A", ""], {"blank": "unknown"}, [1, None, None, None, None]),
        (["NA", "EU", "None"], {}, ["NA", "EU", "None"]),
        (["N", "S"], {}, ["N", "S"]),
        (["Y", "否", "n/a"], {}, ["yes", "no", None]),
        (["yes", "no"], {"kind": "number"}, [1, 0]),
        (["none", "10", "20"], {"kind": "category"}, ["none", "10", "20"]),
        (["007", "7"], {"kind": "category"}, ["007", "7"]),
        (["1.1", "1.10"], {"kind": "category"}, ["1.1", "1.10"]),
        (["1.0", "2"], {"kind": "binary"}, [1, 2]),
        (["12 months", "24 months"], {}, ["12 months", "24 months"]),
        (["North", "North", "north."], {}, ["North"] * 3),
        (["001Ab", "001Ab", "001aB", "a1", "A1"], {}, ["001Ab", "001Ab", "001aB", "a1", "A1"]),
        (["AAA", "Aaa"], {"levels": {"AAA": [], "Aaa": []}}, ["AAA", "Aaa"]),
        (["清洗后", "dirty"], {"levels": {"washed": ["清洗后"]}}, ["washed", "dirty"]),
    ],
)
def test_cells_are_read(cells, variable, expected):
    assert column(cells, variable) == expected


@pytest.mark.parametrize(
    ("cells", "variable"),
    [
        (["1", "2", "about 3"], {}),
        (["1.5", "2.5", "3,5"], {}),
        (["1", "2", "inf"], {}),
        (["1", "2", "10²"], {}),
        (["1", "2", "5万"], {}),
        (["1", "2", "1 2"], {}),
        (["1", "2", "-(3)"], {}),
        (["1", "2", "-"], {}),
        (["$1", "$2", "€3"], {}),
        (["1%", "2%", "3"], {}),
        (["1 kg", "2 kg", "3 lb"], {"unit": "kg"}),
        (["", "", "1.5 kg", "2.5 kg"], {}),
        (["a", "b", "c"], {"kind": "binary"}),
    ],
)
def test_bad_cell_is_named_by_row_and_column(cells, variable):
    error = refusal(column, cells, variable)
    assert error.detail.startswith(f"Row 4, column 'x': '{cells[2]}'")


def test_row_numbers_are_the_spreadsheets():
    rows = [["Title"], [], ["x", "y"], [1, 2], [], [3, 4], [5, "oops"]]
    for data in text(rows[1:], rows[0]), workbook({"Sheet": rows}):
        assert refusal(read_table, data, spec_of({})).extra == {"row": 7, "column": "y"}


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", ";")])
def test_lone_separator_needs_the_decimal_setting(cell, separator):
    error = refusal(column, [cell], delimiter=separator)
    assert "'x'" in error.detail and "read.decimal" in error.detail
    for mark in ".,":
        expected = 1.234 if mark in cell else 1234
        assert column([cell], read={"decimal": mark}, delimiter=separator) == [expected]


def test_another_column_settles_the_decimal_mark():
    assert read_table(b"x;y\n1.234;2,5\n", spec_of({})).table.row(0) == (2.5, 1234)


def test_true_numbers_in_a_worksheet_are_never_reinterpreted():
    data = workbook({"Sheet": [["y"], [1.234], ["2,5"], ["1.234"], [1e-12]]})
    assert sorted(read_table(data, spec_of()).table["y"]) == [1e-12, 1.234, 2.5, 1234]


def test_listed_missing_values_apply_to_typed_files_too():
    spec = spec_of(read={"missing": ["-999", "-"]})
    for data in b"y\n-999.0\n-\n5\n", parquet(pl.DataFrame({"y": [-999, 5]})):
        assert read_table(data, spec).table["y"].drop_nulls().to_list() == [5]


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["München", "Köln"], "cp1252"),
        (["Café", "São Paulo"], "cp1252"),
        (["北京", "上海"], "gbk"),
        (["王喆", "李明"] * 150, "gbk"),
        (["刘堃", "x"], "gbk"),
        (["Größe", "°C"], "cp1252"),
        (["Seë Sôlü-Deçmégô", "été"], "utf-8"),
        (["哆督冲闭", "x"], "utf-8"),
        (["北京", "Köln"], "utf-16"),
    ],
)
def test_names_survive_their_encoding(names, encoding):
    assert column(names, encoding=encoding) == names


def test_encoding_can_be_stated():
    assert column(["臺北", "高雄"], read={"encoding": "big5"}, encoding="big5") == ["臺北", "高雄"]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024年3月5日 下午2:30", datetime(2024, 3, 5, 14, 30)),
        ("2024年3月5日14时30分", datetime(2024, 3, 5, 14, 30)),
        ("3/25/2024 12:05 AM", datetime(2024, 3, 25, 0, 5)),
        ("25.03.2024 24:00", date(2024, 3, 26)),
        ("2024-03-05T01:02:03.25", datetime(2024, 3, 5, 1, 2, 3, 250_000)),
        ("2024-03-05T01:00Z", datetime(2024, 3, 5, 1, tzinfo=UTC)),
        ("2024-03-05 06:30+0530", datetime(2024, 3, 5, 1, tzinfo=UTC)),
        ("5th March 2024", date(2024, 3, 5)),
        ("2024030514", datetime(2024, 3, 5, 14)),
        ("202403051430", datetime(2024, 3, 5, 14, 30)),
        ("2024-03", date(2024, 3, 1)),
        ("2024年3月", date(2024, 3, 1)),
        ("2024Q2", date(2024, 4, 1)),
        ("2024-W10", date(2024, 3, 4)),
        ("1988", 1988),
        ("1988.0", 1988),
        ("1988年", 1988),
        ("45356", 45356),
    ],
)
def test_times_are_read(cell, expected):
    assert times([cell]).to_list() == [expected]


def test_excel_day_numbers_keep_their_time_of_day():
    assert times(["45356.0416666667"], name="timestamp")[0] == datetime(2024, 3, 5, 1)


def test_drift_in_a_worksheets_times_is_rounded_away():
    data = workbook({"Sheet": [["t", "y"], [datetime(2024, 3, 5, 0, 59, 59, 995_000), 1]]})
    assert read_table(data, spec_of(time="t")).table["t"][0] == datetime(2024, 3, 5, 1)


def test_dates_that_fit_both_orders_need_the_setting():
    cells = ["01/02/2024", "01/03/2024"]
    error = refusal(times, cells)
    assert "'t'" in error.detail and "read.date_order" in error.detail
    assert times(cells, date_order="dmy")[1] == date(2024, 3, 1)
    assert times(cells, date_order="mdy")[1] == date(2024, 1, 3)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-28", "2024-02-29", "2024-02-30"],
        ["13/01/2024", "14/01/2024", "01/15/2024"],
        ["2024-01-01", "2024-01-02", ""],
        ["2024-01-01 01:00", "2024-01-01 02:00", "2024-01-01 25:00"],
        ["2024-01-01 01:00Z", "2024-01-01 02:00Z", "2024-01-01 03:00"],
        ["1", "2", "2.5"],
    ],
)
def test_bad_time_is_named_by_row(cells):
    assert refusal(times, cells).extra == {"row": 4, "column": "t"}


def test_one_slip_among_packed_dates_does_not_make_them_a_count():
    assert refusal(times, [*range(20240220, 20240231)]).extra["row"] == 12


AUTUMN = [f"2024-10-27 0{hour}:00" for hour in (1, 2, 2, 3)]
AUTUMN_UTC = [datetime(2024, 10, 26, 23, tzinfo=UTC)] + [
    datetime(2024, 10, 27, hour, tzinfo=UTC) for hour in range(3)
]


def in_utc(series):
    return series.dt.convert_time_zone("UTC").to_list()


def test_offsets_carry_times_through_a_clock_change():
    read = times([f"{cell}+0{hours}:00" for cell, hours in zip(AUTUMN, "2211", strict=True)])
    assert in_utc(read) == AUTUMN_UTC
    assert read.dt.hour().to_list() == [1, 2, 2, 3]


def test_repeated_hour_needs_the_zone_and_an_order():
    assert "read.timezone" in refusal(times, AUTUMN).detail
    assert in_utc(times(AUTUMN, timezone="Europe/Berlin")) == AUTUMN_UTC
    assert in_utc(times(AUTUMN[::-1], timezone="Europe/Berlin")) == AUTUMN_UTC[::-1]
    shuffled = [*AUTUMN, "2024-10-27 00:00"]
    assert refusal(times, shuffled, timezone="Europe/Berlin").code == "ambiguous_table"


def test_skipped_hour_is_refused():
    error = refusal(times, ["2024-03-31 02:30"], timezone="Europe/Berlin")
    assert "never happened" in error.detail


def test_repeated_rows_are_never_merged():
    spec = spec_of(time="t", entity="e")
    error = refusal(read_table, b"t,e,y\n1,a,5\n1,b,6\n2,a,7\n1,a,5\n", spec)
    assert error.code == "duplicate_rows" and error.detail.startswith("Rows 2 and 5")


def test_transactions_keep_every_row_in_one_order():
    spec, rows = spec_of(time="t", transactions=True), [[2, 7], [1, 5], [1, 6], [1, 5]]
    first, second = (read_table(text(r, ["t", "y"]), spec).table for r in (rows, rows[::-1]))
    assert first.equals(second) and first["t"].to_list() == [1, 1, 1, 2]
    assert "transactions" in refusal(read_table, text(rows, ["t", "y"]), spec_of(time="t")).detail


def test_spellings_of_an_entity_merge_unless_two_rows_would_become_one():
    def entities(rows):
        return read_table(b"t,e,y\n" + rows, spec_of(time="t", entity="e")).table["e"].to_list()

    assert entities(b"1,North,5\n2,North,6\n3,north,7") == ["North"] * 3
    assert entities(b"1,ab,5\n1,AB,6\n2,ab,7") == ["AB", "ab", "ab"]


def test_header_row_settles_which_row_names_the_columns():
    data = b"x,y\nplanned,actual\nx,y\n1,2\n"
    assert read_table(data, spec_of({}, read={"header_row": 3})).table["y"].to_list() == [2]
    assert refusal(read_table, data, spec_of({}, read={"header_row": 2})).code == "missing_column"


def test_rows_without_a_time_come_in_one_order():
    rows = [[x % 2, x] for x in range(50)]
    words = [[("no", "yes")[x], y] for x, y in rows[::-1]]
    first, second = (read_table(text(r, ["x", "y"]), spec_of({})).table for r in (rows, words))
    assert first["y"].to_list() == second["y"].to_list()


def test_names_that_look_like_patterns_are_plain_names():
    spec = Spec.model_validate({"time": "^.*$", "variables": {"*": {"role": "outcome"}}})
    frame = pl.DataFrame({"^.*$": [2, 1], "*": [5.0, 6.0], "z": [0, 0]})
    for data in b"^.*$,*,z\n2,5,0\n1,6,0\n", parquet(frame):
        assert read_table(data, spec).table.rows() == [(1, 6), (2, 5)]


def test_pythons_nan_in_json_is_missing():
    data = json_lines([[1, "NaN", float("nan"), 0, 0, 0, 5], [2, "b", 1, 0, 0, 0, 6]])
    variables = {"price": {"role": "outcome"}, "store": {"role": "label"}}
    table = read_table(data, Spec.model_validate({"time": "date", "variables": variables})).table
    assert table.rows() == [(1, None, "NaN"), (2, 1, "b")]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (b"x,y\n", "no rows"),
        (b"x,yy\n1,2\n", "Did you mean 'yy'"),
        (b"x,y,y\n1,2,3\n", "both 'y'"),
        (b"x,y\n1,\n2,\n", "'y' has no values"),
        (b"x,y\n1,2\n1,234,5\n", "Row 3 has 3 cells"),
        (b"x,z,y\n1,2,3\n1,3\n", "Row 3 has 2 cells"),
        (b'x,y\n1,2\n"a,3\nb,4\n', "Line 3 has a stray quote"),
        (b'{"x": 1, "y": 2}\n{"x": 1, ', "Line 2"),
        (b'[{"x": 1, "y": 2}]', "JSON array"),
        (b"\xd0\xcf\x11\xe0", ".xlsx"),
        (workbook({"Sheet": [["x", "y"], [1, 2]]})[:-40], "damaged"),
        (parquet(pl.DataFrame({"x": [[1]], "y": [1]})), "'x' holds List"),
        (parquet(pl.select(x=pl.lit(2**31 - 1).cast(pl.Date), y=1)), "no calendar"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_file_is_refused_with_its_cause(data, words):
    assert words in refusal(read_table, data, spec_of({})).detail


def test_two_sheets_with_the_columns_need_the_setting():
    data = workbook({"Plan": [["y"], [1]], "Actual": [["y"], [2]]})
    assert "read.sheet" in refusal(read_table, data, spec_of()).detail
    assert read_table(data, spec_of(read={"sheet": "actual"})).table.item() == 2
