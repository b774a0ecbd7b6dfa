"""Drafted specs, and `cfaas init`."""

import math
from datetime import date, timedelta
from importlib.resources import files

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from cfaas.cli import app
from cfaas.errors import InvalidInput
from cfaas.examples import hospital, subscriptions
from cfaas.schemas.draft import DraftHints
from cfaas.schemas.parsing import parse_spec
from cfaas.tables import draft_spec, read_table
from tests.support.file_forms import text, workbook

RETAIL = files("cfaas.examples") / "retail" / "data.csv"
DAYS = [date(2024, 1, 1) + timedelta(day) for day in range(40)]


def drafted(**columns):
    return draft_spec(text(list(zip(*columns.values(), strict=True)), list(columns)))


def figures(count, seed=1):
    return [(row * (7 + seed) % 23) + 1.5 for row in range(count)]


def says(draft, words):
    return any(words in note for note in draft.draft.notes)


def test_draft_guesses_roles_and_marks_them():
    spec = draft_spec(RETAIL.read_bytes())
    assert (spec.time, spec.entity) == ("week", "store")
    assert spec.named("lever") == ["price", "promotion"]
    assert spec.named("outcome") == ["profit", "revenue", "units"]
    assert spec.variables["profit"].formula == "(price - cost) * units"
    assert spec.named("label") == ["format", "region"]
    sure = {name for name, variable in spec.variables.items() if not variable.guessed}
    assert sure == {"format", "region", "temperature", "holiday"}
    assert spec.draft.reasons.keys() == {*spec.columns, "profit", "revenue"}


def test_spend_is_an_amount_and_comes_off_profit():
    money = {"unit price": figures(40), "cost": [1] * 39 + [2], "tv spend": figures(40, 2)}
    spec = drafted(day=DAYS, **money, ad_share=figures(40, 3), units=figures(40, 4))
    assert spec.amounts == ["tv spend"]
    assert spec.variables["profit"].formula == "(`unit price` - cost) * units - `tv spend`"
    whole_cost = money | {"cost": [900 + figure for figure in figures(40, 5)]}
    assert drafted(day=DAYS, **whole_cost, units=figures(40, 4)).named("outcome") == [
        "revenue",
        "units",
    ]


def test_no_margin_is_made_up():
    spec = drafted(day=DAYS, tv=figures(40), radio=figures(40, 2), sales=figures(40, 3))
    assert spec.named("outcome") == ["sales"]
    assert says(spec, "'0.4 * sales - tv - radio'")


def test_draft_reads_chinese_names():
    rows = "".join(f"2024年3月{d}日,{s},{d}.5,{d}\n" for d in (1, 2) for s in ("北京", "上海"))
    spec = draft_spec(f"日期,门店,价格,销量\n{rows}".encode("gbk"))
    assert (spec.time, spec.entity, spec.named("lever")) == ("日期", "门店", ["价格"])


def test_one_date_is_no_time():
    data = b"date,amount\n2024-01-01,5\n2024-01-01,6\n"
    spec = draft_spec(data)
    assert spec.time is None
    assert read_table(data, spec).report.rows == 2


@pytest.mark.parametrize(
    ("spoiler", "words"),
    [(DAYS[4], "except row 42"), ("2024-02-31", "none in row 42"), ("", "none in row 42")],
)
def test_a_time_that_one_row_spoils_is_kept_and_the_row_named(spoiler, words):
    draft = drafted(
        date=[*DAYS, spoiler], weather=["sun", "rain"] * 20 + ["fog"], sales=figures(41)
    )
    assert (draft.time, draft.entity, draft.transactions) == ("date", None, False)
    assert says(draft, words) and says(draft, "Settle this")


def test_a_time_far_from_the_others_is_pointed_out():
    assert says(drafted(date=[*DAYS, "2204-02-10"], sales=figures(41)), "row 42 is far from")


def test_one_odd_spelling_changes_no_role():
    draft = drafted(churn=["Churned", "Stayed"] * 9 + ["stayed"], price=figures(19))
    assert draft.named("outcome") == ["churn"]


def test_a_key_that_one_row_spoils_is_kept():
    stores = [*"A" * 40, *"B" * 40, "B"]
    draft = drafted(date=[*DAYS, *DAYS, DAYS[0]], store=stores, sales=figures(81))
    assert (draft.time, draft.entity) == ("date", "store") and says(draft, "except row 82")


def test_a_log_of_orders_has_a_time_and_transactions():
    draft = drafted(
        date=DAYS * 5, customer_id=[row % 199 for row in range(200)], sales=figures(200)
    )
    assert (draft.time, draft.entity, draft.transactions) == ("date", None, True)


def test_a_few_periods_with_many_rows_are_adjusted_for():
    year = drafted(year=[2019, 2020] * 20, sales=figures(40)).variables["year"]
    assert (year.role, year.kind, year.guessed) == ("condition", "category", False)


def test_an_sdmx_file_has_its_time_and_entity():
    updated = {"LAST UPDATE": ["13/06/25 11:00:00"] * 6}
    years = [2020, 2021, 2022] * 2
    draft = drafted(**updated, geo=[*"AAABBB"], TIME_PERIOD=years, OBS_VALUE=figures(6))
    assert (draft.time, draft.entity, draft.named("outcome")) == (
        "TIME_PERIOD",
        "geo",
        ["OBS_VALUE"],
    )


def test_an_amount_is_not_taken_for_excels_day_numbers():
    assert drafted(yearly_income=range(30_000, 30_040), sales=figures(40)).time is None


def test_repeated_ids_are_adjusted_for():
    stores, skus = [row % 10 for row in range(60)], [row % 3 + 100 for row in range(60)]
    draft = drafted(store_id=stores, sku=skus, price=figures(60), units=figures(60, 2))
    assert draft.parents_of("units") == ["price", "sku", "store_id"]
    assert (draft.variables["sku"].kind, draft.variables["sku"].guessed) == ("category", False)


def test_what_spend_buys_follows_it():
    names = ["ad_spend", "impressions", "clicks", "ctr", "ad_revenue"]
    draft = drafted(**{name: figures(30, seed) for seed, name in enumerate(names)})
    assert draft.parents_of("clicks") == draft.parents_of("impressions") == ["ad_spend"]
    assert draft.parents_of("ad_revenue") == ["ad_spend", "clicks", "impressions"]


def test_an_outcome_on_another_scale_is_no_condition():
    draft = drafted(sales=figures(30), ls=map(math.log, figures(30)), z=figures(30, 2))
    assert draft.parents_of("sales") == ["z"]


def test_money_beside_counts_of_the_same_channels_is_spend():
    spend = {f"{channel}_S": figures(30, seed) for seed, channel in enumerate(["ooh", "mag"])}
    counts = {name[:-1] + "I": [int(90 * one) for one in its] for name, its in spend.items()}
    draft = drafted(**spend, **counts, sales=figures(30, 5))
    assert draft.parents_of("sales") == ["mag_S", "ooh_S"]


@pytest.mark.parametrize(
    ("name", "form", "is_private"),
    [("contact", "p{}@mail.org", True), ("employee_id", "{}", True), ("order_id", "{}", False)],
)
def test_a_column_of_people_turns_privacy_on(name, form, is_private):
    draft = drafted(**{name: map(form.format, range(20))}, salary=figures(20))
    assert (draft.privacy and draft.privacy.subject) == (name if is_private else None)


def test_a_draft_says_what_it_could_not_find_and_takes_an_outcome():
    data = text(list(zip(figures(9), figures(9, 2), strict=True)), ["Weight", "height"])
    draft = draft_spec(data)
    assert says(draft, "'height' is the outcome only because") and says(draft, "named like a lever")
    hinted = draft_spec(data, hints=DraftHints(outcome="weight"))
    assert hinted.named("outcome") == ["Weight"] and not says(hinted, "only because")


@pytest.mark.parametrize(
    "above", [["制表单位：", "华东大区", "制表人：", "王喆"], ["Region", "East", "Made by", "Ann"]]
)
def test_a_line_above_the_header_is_not_taken_for_it(above):
    rows = [[day, "北京", 2.5, row] for row, day in enumerate(DAYS[:5])]
    draft = draft_spec(workbook({"表": [above, ["日期", "门店", "价格", "销量"], *rows]}))
    assert (draft.time, draft.named("outcome")) == ("日期", ["revenue", "销量"])


def test_a_draft_lists_the_sheets_and_takes_read_settings():
    data = workbook({"Plan": [["goal"], [1], [2]], "Actual": [["a", "b"], ["sales"], [3]]})
    draft = draft_spec(data, hints=DraftHints(sheet="Actual", header_row=2))
    assert draft.draft.sheets == ["Plan", "Actual"]
    assert read_table(data, draft.spec).table.rows(named=True) == [{"sales": 3}]


def test_table_of_words_has_no_outcome():
    with pytest.raises(InvalidInput, match="outcome"):
        draft_spec(b"name,city\nAda,London\n")


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_init_prints_a_spec_that_is_accepted(options):
    result = CliRunner().invoke(app, ["init", str(RETAIL), *options])
    assert parse_spec(result.stdout_bytes) == draft_spec(RETAIL.read_bytes()).spec


def test_init_warns_of_ambiguity_and_overwrites_nothing(tmp_path):
    table, out = tmp_path / "table.csv", tmp_path / "spec.yaml"
    table.write_text("date,sales\n01/02/2024,5\n01/03/2024,6\n")
    command = ["init", str(table), "--out", str(out)]
    assert "read.date_order" in CliRunner().invoke(app, command).stderr
    assert parse_spec(out.read_bytes()).time == "date"
    out.write_text("mine")
    assert CliRunner().invoke(app, command).exit_code == 1
    assert out.read_text() == "mine"


def test_draft_proposes_caps_lifetimes_and_weights():
    def of(table):
        return draft_spec(table.write_csv().encode())

    ward = of(hospital.generate().rename({"patients": "sold"}))
    assert (ward.variables["sold"].capped_by, ward.variables["beds"].role) == ("beds", "lever")
    months = subscriptions.generate()
    assert (of(months).ending, of(months).duration) == ("cancelled", None)
    lives = months.group_by("customer").agg(pl.last("price", "cancelled"), tenure=pl.len())
    assert (of(lives).ending, of(lives).duration) == ("cancelled", "tenure")
    counts = np.arange(20, 60)
    rates = {"price": figures(40), "n": counts, "y": ((counts * 7 % 19) / counts).round(4)}
    assert drafted(**rates).weight == "n"
    assert drafted(price=figures(40), sample_weight=figures(40, 2), y=counts).weight
    assert not drafted(price=figures(40), weight=figures(40, 2), y=counts).weight
