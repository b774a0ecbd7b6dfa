"""Drafted specs, and `cfaas init`."""

from importlib.resources import files

import pytest
from typer.testing import CliRunner

from cfaas.cli import app
from cfaas.errors import InvalidInput
from cfaas.schemas.parsing import parse_spec
from cfaas.tables import draft_spec, read_table

RETAIL = files("cfaas.examples") / "retail" / "data.csv"


def test_draft_guesses_roles_and_marks_them():
    spec = draft_spec(RETAIL.read_bytes())
    assert (spec.time, spec.entity) == ("week", "store")
    assert spec.named("lever") == ["price", "promotion"]
    assert spec.named("outcome") == ["units"]
    assert spec.named("label") == ["format", "region"]
    assert all(variable.guessed for variable in spec.variables.values())


def test_draft_reads_chinese_names():
    rows = "".join(f"2024年3月{d}日,{s},{d}.5,{d}\n" for d in (1, 2) for s in ("北京", "上海"))
    spec = draft_spec(f"日期,门店,价格,销量\n{rows}".encode("gbk"))
    assert (spec.time, spec.entity, spec.named("lever")) == ("日期", "门店", ["价格"])


def test_dates_that_repeat_are_not_the_time():
    data = b"date,amount\n2024-01-01,5\n2024-01-01,6\n"
    spec = draft_spec(data)
    assert spec.time is None
    assert read_table(data, spec).report.rows == 2


def test_table_of_words_has_no_outcome():
    with pytest.raises(InvalidInput, match="outcome"):
        draft_spec(b"name,city\nAda,London\n")


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_init_prints_a_spec_that_is_accepted(options):
    result = CliRunner().invoke(app, ["init", str(RETAIL), *options])
    assert parse_spec(result.stdout_bytes) == draft_spec(RETAIL.read_bytes())


def test_init_warns_of_ambiguity_and_overwrites_nothing(tmp_path):
    table, out = tmp_path / "table.csv", tmp_path / "spec.yaml"
    table.write_text("date,sales\n01/02/2024,5\n01/03/2024,6\n")
    command = ["init", str(table), "--out", str(out)]
    assert "read.date_order" in CliRunner().invoke(app, command).stderr
    assert parse_spec(out.read_bytes()).time == "date"
    out.write_text("mine")
    assert CliRunner().invoke(app, command).exit_code == 1
    assert out.read_text() == "mine"
