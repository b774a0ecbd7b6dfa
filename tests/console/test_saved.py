"""Saved scenarios, their reports, and recent questions."""

import io
import zipfile

import pytest
from playwright.sync_api import expect

from tests.console import worlds
from tests.console.driving import number
from tests.console.worlds import csv, kiosk

MARKUP = "<img src=x onerror=alert(1)>dearer"


def save(console, name):
    console.press("Save as a scenario")
    console.field("Name").fill(name)
    console.press("Save")
    console.sees(f"Saved as {name}")


def test_scenarios_are_saved_compared_reported_and_followed_past_a_refit(open_console, operator):
    tenant, (_, rows) = worlds.load(operator.new_tenant(), kiosk), kiosk()
    console = open_console(tenant, "ask")
    console.ask("What would sales be if price were 1 higher?")
    pinned = console.value("Difference")
    save(console, MARKUP)
    console.ask("What price maximizes takings?")
    best = console.value("price")
    save(console, "best price")

    console.follow("Saved")
    console.sees("What price maximizes takings?")
    console.field("Search").fill("dear")
    expect(console.page.locator("li.saved a")).to_have_text([MARKUP])
    console.page.get_by_label(f"Choose {MARKUP}").check()
    console.field("Search").fill("")
    console.page.get_by_label("Choose best price").check()
    console.page.reload()
    sales = {name: number(cells[3]) for name, cells in console.rows("sales").items()}
    expected = {MARKUP: -5, "best price": -5 * (best - rows["price"].mean())}
    assert sales == pytest.approx(expected, rel=0.15)
    assert set(console.rows("takings")) == set(expected)
    console.inspect_in_both("saved")

    name, workbook = console.download("Excel report")
    assert name == "kiosk - Report.xlsx"
    assert "xl/charts/chart1.xml" in zipfile.ZipFile(io.BytesIO(workbook)).namelist()
    assert b"best price" in console.download("Report to print")[1]

    steeper = rows.with_columns(sales=rows["sales"] - 3 * (rows["price"] - 4))
    tenant.finish(tenant.upload(csv(steeper), "kiosk"))
    console.follow(MARKUP)
    console.sees("has changed since this was run")
    console.press("Run it again")
    console.sees("What has changed since it was pinned")
    assert console.value("Difference") == pytest.approx(pinned - 3, abs=0.3)
    console.inspect_in_both("scenario")
    console.press("Pinned result")
    expect(console.page.get_by_role("button", name="Pinned result", pressed=True)).to_be_visible()
    assert console.value("Difference") == pinned
