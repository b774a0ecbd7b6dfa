"""Every way of saving a table gives the clean file's table."""

import pytest
from polars.testing import assert_frame_equal

from cfaas.tables import draft_spec, read_table
from tests.support.file_forms import CLEAN, FORMS, SPEC


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_clean_table(form):
    assert_frame_equal(read_table(FORMS[form], SPEC).table, CLEAN, check_exact=True)


@pytest.mark.parametrize("form", FORMS)
def test_form_reads_under_its_own_draft(form):
    spec = draft_spec(FORMS[form])
    table = read_table(FORMS[form], spec).table
    assert table[spec.time].equals(CLEAN["date"])
    [outcome] = spec.named("outcome")
    assert table[outcome].equals(CLEAN["net_sales"])


def test_report_says_how_each_column_was_read():
    report = read_table(FORMS["german excel"], SPEC).report
    columns = {column.name: column for column in report.columns}
    assert (report.rows, report.format, report.encoding) == (80, "csv with semicolons", "cp1252")
    assert [column.read_as for column in report.columns] == [
        *("date", "category", "number", "number", "binary", "number", "number")
    ]
    assert columns["date"].notes == ["Dates have the day first."]
    assert columns["net_sales"].notes == ["Decimal commas.", "Thousands separators."]
    assert "12% is 0.12" in columns["discount"].notes[-1]
    assert "read.encoding" in report.notes[0]


def test_report_says_what_was_dropped_or_missing():
    report = read_table(FORMS["total and footnote"], SPEC).report
    assert report.dropped_rows == 3
    assert "Dropped as totals: row 82." in report.notes
    assert read_table(FORMS["other columns"], SPEC).report.dropped_columns == ["note"]
    gappy = FORMS["clean"] + b"2024-05-01,A,,0.1,no,n/a,5\n"
    assert [c.missing for c in read_table(gappy, SPEC).report.columns] == [0, 0, 1, 0, 0, 1, 0]
