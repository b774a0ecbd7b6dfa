"""Periods across the columns."""

from datetime import date

import pytest

from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Spec
from cfaas.tables import draft_spec, read_table
from tests.support.file_forms import text, workbook

MONTHS = [date(2024, month, 1) for month in (1, 2, 3)]
PLAN = [
    ["A", "Price", 2.5, 3, 3.5, 9],
    ["A", "Units", 30, 20, "", 50],
    ["B", "price.", 4, 5, 6, 15],
    ["B", "Units", 9, 8, 7, 24],
]


def read(data, *outcomes, **settings):
    variables = {name: {"role": "outcome"} for name in outcomes}
    fields = {"time": "when", "entity": "store", "read": {"wide": True} | settings}
    return read_table(data, Spec.model_validate({"variables": variables} | fields))


@pytest.mark.parametrize(
    ("headers", "times"),
    [
        (["2021", "2022", "2023"], [2021, 2022, 2023]),
        (["2021 [YR2021]", "FY2022", "2023年"], [2021, 2022, 2023]),
        (["Jan-24", "Feb-24", "Mar-24"], MONTHS),
        (MONTHS, MONTHS),
        (["Week 1", "Week 2", "Week 3"], [1, 2, 3]),
    ],
)
@pytest.mark.parametrize("saved", [lambda rows: text(rows, []), lambda rows: workbook({"S": rows})])
def test_periods_become_rows(headers, times, saved):
    rows = [
        ["store", *headers, "Total"],
        ["A", 1, 2, 3, 6],
        ["B", 4, "", 6, 10],
        ["Total", 5, 2, 9, 16],
    ]
    upload = read(saved(rows), "y")
    assert upload.table["y"].to_list() == [1, 2, 3, 4, 6]
    assert upload.table["when"].to_list() == [*times, *times[::2]]
    assert upload.report.dropped_columns == ["Total"]


def test_a_column_may_name_each_rows_variable():
    data = text(PLAN, ["store", "Line", *MONTHS, "2024"])
    table = read(data, "price", "units", variable_column="Line").table
    assert table["price"].to_list() == [2.5, 3, 3.5, 4, 5, 6]
    assert table["units"].to_list() == [30, 20, None, 9, 8, 7]


@pytest.mark.parametrize(
    ("rows", "outcomes", "settings", "words"),
    [
        (PLAN, ["price", "units"], {}, "read.variable_column"),
        (PLAN, ["y"], {}, "Rows 2 and 3 are duplicates"),
        (PLAN, ["prize"], {"variable_column": "Line"}, "Did you mean 'Price'"),
        (PLAN + PLAN[:1], ["price"], {"variable_column": "Line"}, "Row 6"),
    ],
)
def test_what_does_not_make_one_long_table_is_refused(rows, outcomes, settings, words):
    with pytest.raises(InvalidInput, match=words):
        read(text(rows, ["store", "Line", *MONTHS, "Sum"]), *outcomes, **settings)


def test_a_draft_proposes_it_for_a_planning_sheet():
    data = workbook({"Plan": [["Plan for 2024"], ["store", "", *MONTHS, "Total"], *PLAN]})
    draft = draft_spec(data)
    assert (draft.entity, draft.named("lever"), draft.named("outcome")) == (
        "store",
        ["Price"],
        ["Units", "revenue"],
    )
    assert read_table(data, draft.spec).table[draft.time].to_list() == MONTHS * 2


@pytest.mark.parametrize(
    "data", [b"who,q1,q2,q3\na,3,4,5\nb,2,5,1\n", b"sales,jan,feb,mar\n30,1,0,0\n20,0,1,0\n"]
)
def test_a_draft_takes_neither_questions_nor_indicators_for_periods(data):
    assert not draft_spec(data).read.wide


def test_a_draft_proposes_it_for_years_under_a_title():
    rows = [[land, land.upper(), "GDP", "NY.GDP", n, n + 1, n + 2] for n, land in enumerate("abc")]
    names = ["Country Name", "Country Code", "Indicator Name", "Indicator Code", 2013, 2014, 2015]
    data = text(rows, names, above=[["Data Source", "Indicators"], []])
    draft = draft_spec(data)
    assert (draft.time, draft.entity) == ("year", "Country Name")
    assert read_table(data, draft.spec).table["GDP"].sum() == 18
