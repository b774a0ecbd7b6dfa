"""Rows that sum up other rows are left out, and rows that are only named so are kept."""

import pytest

from cfaas.schemas.spec import Spec
from cfaas.tables import read_table

ROWS = "".join(f"page {n},{n}\n" for n in range(1, 7))
TIMED = "a,1,5\nb,1,6\n{0},1,{1}\na,2,1\nb,2,2\n{0},2,{2}\n"


def read(data, **fields):
    spec = Spec.model_validate({"variables": {"y": {"role": "outcome"}}} | fields)
    return read_table(data.encode(), spec)


@pytest.mark.parametrize(
    "rows",
    [
        ROWS + "Total,21\n",
        ROWS + "Total: Account,99\nTotal: Search,12\n",
        ",25,Grand total\n" + ROWS,
        "Total,21\n" + ROWS,
        ROWS + ",21\n",
        "a,1\nb,2\nNorth total,3\nc,8\nd,10\nSouth total,18\nAverage,5.25\n",
        "a,1\nb,2\n小计,3\nc,18\n合计,21\n",
    ],
)
def test_totals_are_left_out_and_reported(rows):
    upload = read("name,y\n" + rows)
    assert upload.table["y"].sum() == 21
    assert any(note.startswith("Dropped as totals: row") for note in upload.report.notes)


@pytest.mark.parametrize(
    "rows", [ROWS + "Colgate Total,4\n", "Total,4\n" + ROWS, ROWS + ",4\n", "合计,21\n合计,4\n"]
)
def test_rows_that_sum_up_nothing_are_kept(rows):
    assert read("name,y\n" + rows).table["y"].sum() == 25


def test_an_entity_is_a_total_only_if_it_sums_the_others():
    keys = {"time": "t", "entity": "e"}
    for name in "Total", "All stores":
        assert read("e,t,y\n" + TIMED.format(name, 11, 3), **keys).table.height == 4
    company = read("e,t,y\n" + TIMED.format("Total", 4, 9) + "Total,,27\n", **keys)
    assert company.table.height == 6
    assert "Kept, as named like totals" in company.report.notes[-1]
