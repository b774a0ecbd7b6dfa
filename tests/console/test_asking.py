"""Words, controls and the address all edit one question."""

import re

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.console.driving import CHINESE, NARROW, OVERFLOWING, number
from tests.console.worlds import HEAT, WARMTH, WEEKS, csv, kiosk, market, plans, week

DEARER = {"outcome": "units", "intervention": {"price": {"shift": 1}}}


def chips(console):
    return console.page.get_by_role("group", name="Understood as")


def test_typing_is_not_overwritten_by_an_answer(on):
    console = on(market, "ask")
    console.inspect_in_both("ask-empty")
    amount = console.field("Exact amount for tv")
    with console.holding("counterfactuals") as arrived:
        console.page.get_by_role("slider", name="tv").fill("20")
        arrived()
        amount.select_text()
        console.page.keyboard.type("-1")
    console.value("Difference")
    console.page.keyboard.type("2.5")
    expect(amount).to_have_value("-12.5")
    expect(chips(console)).to_contain_text("tv −12.5%")
    console.settle()
    expect(console.page.locator(".reading")).to_contain_text("0.875")


def test_a_control_that_is_touched_while_words_are_read_applies_too(on):
    console = on(market, "ask")
    with console.holding("questions") as arrived:
        console.ask("What would units be if price were 1 higher?")
        arrived()
        console.page.get_by_role("slider", name="tv").fill("10")
    assert set(console.rows("Each change's share")) == {"price", "tv"}
    expect(chips(console)).to_contain_text(re.compile("units.*price \\+1 USD.*tv \\+10%"))
    console.inspect_in_both("ask-answer")


def test_a_look_up_is_read_back_and_its_link_opens_it(on, team):
    console = on(market, "ask")
    answers = team(market).get("/v1/usage")["answers"]
    console.ask("What was profit last month?")
    profit = console.value("What happened")
    assert team(market).get("/v1/usage")["answers"] == answers + 1
    expect(chips(console)).to_contain_text("2024-01-01 to 2024-01-31")
    expect(console.page.locator(".lead .badge")).to_have_count(0)
    console.page.reload()
    assert console.value("What happened") == profit
    expect(console.page.locator(".query input")).to_have_value("What was profit last month?")

    console.choose("product", "tea")
    expect(chips(console)).to_contain_text("tea")
    assert console.value("What happened") != profit
    console.page.go_back()
    expect(console.chosen("product")).to_have_text("All")
    assert console.value("What happened") == profit


def test_the_box_completes_names_offers_readings_and_takes_any_kind(on):
    console = on(market, "why")
    box, keys = console.page.locator(".query input"), console.page.keyboard
    box.press_sequentially("cut sea")
    expect(console.page.get_by_role("listbox").get_by_role("option")).to_have_text(["search"])
    console.inspect("completion")
    keys.press("Tab")
    keys.type(" by 10% for 4 weeks")
    expect(box).to_have_value("cut search by 10% for 4 weeks")
    keys.press("Enter")
    console.sees("Did you mean one of these?")
    console.inspect_in_both("suggestions")
    console.page.get_by_role("link", name="over the next 4w").click()
    expect(chips(console)).to_contain_text(re.compile("search −10%.*next 4w"))
    console.value("Forecast")

    console.ask("What price maximizes profit?")
    assert 6.5 < console.value("price") < 8.5
    expect(console.page.locator(".tabs [aria-current]")).to_have_text("Goal seek")
    expect(console.page.get_by_text("Out of date")).to_have_count(0)


def test_a_forecast_is_exported_with_all_that_the_screen_shows(on):
    console = on(market, "ask", q={"outcome": "profit", "horizon": 4})
    forecast = console.value("Forecast")
    name, lines = console.download_csv()
    facts = {line[0]: line[1] for line in lines if len(line) == 2}
    assert name == "market - profit - Forecast.csv"
    assert facts["Question"] == console.page.locator(".reading").inner_text()
    assert (facts["Unit"], facts["Model version"]) == ("USD", "1")
    _, figure, low, high = lines[lines.index(["Answer"]) + 2]
    assert float(low) < float(figure) < float(high)
    assert float(figure) == pytest.approx(forecast, abs=0.5)
    assert ["What the forecast assumes"] in lines

    console.page.get_by_role("slider", name="tv").fill("10")
    console.page.get_by_role("slider", name="search").fill("10")
    shown = console.rows("Each change's share")
    console.inspect_in_both("forecast")
    _, lines = console.download_csv()
    shares = lines[lines.index(["Each change's share"]) + 2 :][:2]
    assert {lever: float(delta) for lever, delta, _ in shares} == pytest.approx(
        {lever: number(cells[0]) for lever, cells in shown.items()}, abs=0.5
    )


def test_a_breakdown_shows_whole_figures_at_any_width(on):
    console = on(market, "ask", q=DEARER | {"group_by": ["product"], "every": "3mo"})
    assert all(abs(number(cells[2])) > 100_000 for cells in console.rows("Breakdown").values())
    assert console.page.evaluate(OVERFLOWING) == []
    console.page.set_viewport_size(NARROW)
    ranges = console.page.get_by_role("group", name="Breakdown").locator("td.ends")
    ranges.first.scroll_into_view_if_needed()
    expect(ranges.first).to_be_in_viewport(ratio=1)
    console.inspect("breakdown")


def test_a_refusal_names_controls_and_speaks_chinese(on):
    console = on(market, "ask", q={"intervention": {"price": 3.6}})
    alert = console.page.get_by_role("alert")
    expect(alert).to_contain_text("leave those rows out with “What to measure”")
    console.press("中文")
    expect(alert.locator("p")).to_contain_text("“衡量什么”")
    console.ask("blorp the price")
    expect(alert).to_contain_text("blorp")
    expect(alert.locator("p")).to_contain_text(CHINESE)


def test_a_link_that_leads_nowhere_says_so(open_console, team):
    console = open_console(team(market), "ask", context="nowhere", q=DEARER)
    console.sees("There is no context named nowhere")
    expect(console.page.locator(".figures")).to_have_count(0)
    console.inspect_in_both("unknown-context")
    console.open("ask", context="market", q='{"outcome": "uni')
    console.sees("This link is damaged")


def test_why_can_be_drilled_into_and_climbed_out_of(on):
    console = on(market, "why")
    gap = console.value("Gap")
    expect(chips(console)).to_contain_text(week(WEEKS - 1))
    bars = console.page.locator(".waterfall button .number").all_inner_texts()
    assert sum(map(number, bars)) == pytest.approx(gap, abs=len(bars))
    console.page.locator(".waterfall button").filter(has_text="temp").click()
    console.inspect_in_both("why")
    console.press("Explain units")
    expect(chips(console)).to_contain_text("units")
    console.settle()
    warmth = console.page.locator(".waterfall button").filter(has_text="temp").locator(".number")
    assert number(warmth.inner_text()) == pytest.approx(2 * HEAT * WARMTH, rel=0.25)
    console.page.reload()
    console.follow("The whole gap")
    expect(chips(console)).to_contain_text("profit")
    assert console.value("Gap") == gap


def test_a_peak_has_its_distribution(on):
    console = on(market, "peaks")
    console.choose("Measured as", "Highest")
    expect(console.page.locator(".reading")).to_contain_text(re.compile("highest|peak|max"))
    assert console.value("What happened") == pytest.approx(market()[1]["units"].max(), abs=1)
    console.page.get_by_role("slider", name="tv").fill("-20")
    expect(console.page.get_by_role("img", name="How high it gets")).to_be_visible()
    assert console.value("Difference") < 0
    console.inspect_in_both("peaks")


def test_retention_shows_who_stays(on):
    console = on(plans, "retention")
    console.choose("How price changes", "Set to")
    console.field("Exact amount for price").fill("20")
    assert 0.05 < console.value("Difference") < 0.3
    expect(console.page.get_by_role("img", name="Who stays")).to_be_visible()
    console.inspect_in_both("retention")


def test_a_label_stays_text_in_a_downloaded_csv(open_console, operator):
    formula, (spec, rows) = '=HYPERLINK("x"),1', kiosk()
    spec["variables"]["stand"] = {"role": "label"}
    table = csv(rows.with_columns(stand=pl.Series([formula, "pier"] * 30)))
    tenant = operator.new_tenant().load("kiosk", spec, table)
    console = open_console(tenant, "ask", q={"outcome": "sales", "group_by": ["stand"]})
    assert f"'{formula}" in [line[0] for line in console.download_csv()[1] if line]
