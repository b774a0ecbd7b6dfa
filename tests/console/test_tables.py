"""Bringing a table, and changing a fitted context. A refusal or a colleague never costs work."""

import io
import json
import os

import polars as pl
import pytest
import xlsxwriter
from playwright.sync_api import expect

from tests.console import worlds
from tests.console.driving import CHINESE, file
from tests.console.worlds import csv, kiosk, market
from tests.support.api import ok

SPEC, ROWS = kiosk()
GOOD = csv(ROWS)
BAD = GOOD + b"3.5,2.0,plenty\n"
PATH = "/v1/contexts/kiosk"


@pytest.fixture
def empty(operator):
    return operator.new_tenant()


def describe(console, table):
    console.upload(table)
    console.choose("Role of price", "I control it")
    console.choose("Role of sales", "A result I care about")


def as_numbers(console):
    console.press("More on sales")
    console.choose("Holds", "Numbers")


def test_a_refused_upload_changes_nothing_and_a_taken_name_is_warned_of(open_console, empty):
    console = open_console(empty)
    console.inspect_in_both("start")
    describe(console, file("kiosk.csv", BAD))
    as_numbers(console)
    console.press("Fit the model")
    refusal = console.page.get_by_role("alert")
    expect(refusal).to_contain_text("“Marks for a missing value”")
    expect(console.page.locator("form").filter(has=refusal)).to_contain_text("Fit the model")
    assert empty.get("/v1/contexts")["items"] == []
    console.inspect_in_both("describe-refused")

    theirs = worlds.load(empty, kiosk).get(PATH)
    console.upload(file("kiosk.csv", GOOD), "Choose the file again")
    console.press("Fit the model")
    console.sees("Someone else got there first")
    console.sees("A context has this name already")

    console.upload(file("kiosk.csv", BAD), "Choose the file again")
    console.press("Replace and fit")
    expect(refusal).to_contain_text("plenty")
    console.press("Cancel")
    console.sees("Drop a spreadsheet here")
    assert empty.get(PATH) == theirs


def test_a_mended_file_is_chosen_again_and_the_fit_outlasts_failed_polls(
    open_console, empty, tmp_path
):
    (path := tmp_path / "kiosk.csv").write_bytes(BAD)
    console = open_console(empty)
    describe(console, path)
    as_numbers(console)
    console.choose("Role of rain", "Leave it out")
    console.press("Fit the model")
    console.sees("plenty")
    path.write_bytes(GOOD)
    os.utime(path, (0, path.stat().st_mtime + 5))
    console.press("Fit the model")
    console.sees("The file has changed since you chose it")

    console.page.reload()
    console.sees("Choose the file again. The roles that you set are kept.")
    console.upload(path, "Choose the file again")
    expect(console.chosen("Role of rain")).to_have_text("Leave it out")
    console.field("Name this context").fill("  ")
    console.press("Fit the model")
    expect(console.page.locator("input:invalid").filter(visible=True)).to_have_value("  ")
    console.field("Name this context").fill("kiosk")

    console.page.route("**/v1/jobs/*", lambda poll: poll.abort())
    console.press("Fit the model")
    console.sees("The connection was lost")
    console.page.unroute("**/v1/jobs/*")
    console.sees("kiosk is ready")
    assert set(empty.get(PATH)["variables"]) == {"price", "sales"}
    console.inspect("fitted")


def test_another_sheet_brings_its_own_columns(open_console, empty):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        ROWS.write_excel(book, "Kiosk")
        ROWS.head(30).select(fare="price", riders="sales").write_excel(book, "Ferry")
    console = open_console(empty)
    console.upload(file("book.xlsx", content.getvalue()))
    expect(console.field("Role of rain")).to_be_visible()
    console.choose("Sheet", "Ferry")
    expect(console.page.locator(".column-name strong")).to_have_text(["fare", "riders"])
    expect(console.field("Sheet").locator("option")).to_have_text(["Kiosk", "Ferry"])


def test_reading_notes_are_in_chinese(open_console, empty):
    table = GOOD.replace(b",", b";").replace(b".", b",")
    console = open_console(empty, locale="zh-CN")
    console.upload(file("kiosk.csv", table), "选择文件")
    reasons = console.page.locator(".column-name .hint:last-child")
    expect(reasons).to_have_text([CHINESE] * 3)
    console.press("拟合模型")
    expect(console.page.locator("td[data-title=说明]")).to_have_text([CHINESE] * 3)
    console.inspect("fitted")


def test_a_time_may_stand_in_two_columns(open_console, empty):
    rows = [f"2024-03-{1 + at // 24:02},{at % 24},{at % 7},{at % 7 + at % 5}" for at in range(72)]
    console = open_console(empty)
    console.upload(file("bikes.csv", "\n".join(["Date,Hour,price,sales", *rows]).encode()))
    expect(console.chosen("Role of Hour")).to_have_text("The date or period")
    console.choose("Role of Hour", "Leave it out")
    console.choose("Role of Hour", "The date or period")
    assert sent_spec(console, "Fit the model", "bikes/data").count('"time":["Date","Hour"]') == 1


def sent_spec(console, button, path):
    """The body that the button sends, which is kept from the service so that nothing is fitted."""
    console.page.route(f"**/v1/contexts/{path}", lambda put: put.abort())
    console.page.evaluate(
        """() => {
          const send = fetch;
          window.fetch = (url, options) => {
            if (options.method === "PUT") window.sent = options.body.get?.("spec").text() ?? options.body;
            return send(url, options);
          };
        }"""  # noqa: E501
    )
    console.press(button)
    return console.page.wait_for_function("window.sent").json_value()


def test_links_lags_caps_instruments_trials_and_spillover_are_edited(on, team):
    console = on(market, "model")
    console.unfold("Links into units")
    console.page.get_by_label("search acts on units").uncheck()
    console.field("Earlier steps of tv that act on units").fill("3")
    console.press("More on price")
    console.page.get_by_role("group", name="Instruments").get_by_label("temp").check()
    console.press("More on units")
    console.field("Cannot exceed").fill("900000")
    console.choose("Spills over across", "product")
    expect(console.page.get_by_role("alert")).to_contain_text("Instruments show only")
    others = console.page.get_by_role("group", name="The others' levers that count")
    others.get_by_label("tv").check()
    others.get_by_label("price").uncheck()
    console.unfold("Trials")
    trial = console.page.get_by_role("form", name="Trials")
    trial.locator("[name=lever]").select_option("tv")
    for name, text in {"size": "-20", "delta": "-4", "low": "-5", "high": "-3"}.items():
        trial.locator(f"[name={name}]").fill(text)
    console.press("Add the trial")
    console.inspect_in_both("model-edited")
    console.page.reload()
    console.sees("Trials (1)")

    sent = sent_spec(console, "Save and refit", "market").encode()
    assert ok(team(market).call("POST", "/v1/specs/checks", sent)) == {"errors": []}
    spec = json.loads(sent)
    price, temp, units = (spec["variables"][name] for name in ("price", "temp", "units"))
    assert (price["instruments"], temp["role"]) == (["temp"], "instrument")
    assert units["parents"] == ["price", "tv", "product"]
    assert units["lags"] == {"price": 0, "tv": 3, "units": 0}
    assert units["capped_by"] == 900_000
    assert units["spillover"] == {"across": "product", "levers": ["tv"]}
    assert spec["experiments"] == [
        {"outcome": "units", "intervention": {"tv": {"scale": 0.8}}}
        | {"delta": -4, "interval": [-5, -3]}
    ]


def test_a_fitted_context_is_edited_without_its_file_unless_it_needs_it(open_console, empty):
    guessed = SPEC["variables"] | {"price": {"role": "lever", "guessed": True}}
    empty.load("kiosk", {"variables": guessed}, GOOD)
    console = open_console(empty, "model")
    console.press("Confirm price")
    console.unfold("Add a calculated result")
    console.field("Name").fill("margin")
    console.field("Formula").fill("(prise - 1) * sales")
    expect(console.page.get_by_role("alert")).to_contain_text("'prise', which is no variable")
    console.field("Formula").fill("(price - 1) * sales")
    console.sees("That is understood.")
    console.press("Add")
    console.press("Save and refit")
    expect(console.figure("Model version")).to_have_text("2")
    variables = empty.get(PATH)["variables"]
    assert variables["price"] == {"role": "lever"}
    assert variables["margin"]["formula"] == "(price - 1) * sales"
    assert empty.get("/v1/audit", kind="refusal")["items"] == []

    console.unfold("Bring back a column")
    console.field("Its name in the file").fill("rain")
    console.press("Bring it back")
    console.sees("The stored table lacks rain.")
    expect(console.page.get_by_role("button", name="Save and refit")).to_be_disabled()
    console.upload(file("kiosk.csv", GOOD))
    console.press("Save and refit")
    expect(console.figure("Model version")).to_have_text("3")
    assert "rain" in empty.get(f"{PATH}/catalog")["columns"]
    console.unfold("How to read the file")
    console.choose("Decimal mark", "1.234,5")
    console.sees("This changes how the file is read.")


def test_rows_out_of_scale_are_warned_of_and_their_upload_is_undone(open_console, empty):
    console = open_console(worlds.load(empty, kiosk), "model")
    console.upload(file("more.csv", csv(ROWS.with_columns(pl.col("sales") * 1000))), "Add rows")
    console.sees("These rows look unlike the stored ones")
    assert console.value("Rows") == len(ROWS)
    console.press("Store them anyway")
    expect(console.figure("Model version")).to_have_text("2")
    assert console.value("Rows") == 2 * len(ROWS)
    console.sees("Recent data looks different")
    console.inspect_in_both("model-drift")
    console.press("Undo the upload")
    console.press("Undo the upload", within=console.page.get_by_role("dialog"))
    expect(console.figure("Model version")).to_have_text("3")
    assert console.value("Rows") == len(ROWS)
    expect(console.page.get_by_text("Recent data looks different")).to_have_count(0)
