"""Searches and plans. No figure stands unmarked under settings that did not make it."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.driving import number
from tests.console.worlds import BEST_DOSE, BEST_FEE, COST, clinic, market


def test_goal_seek_is_out_of_date_once_its_settings_change(on, team):
    console = on(market, "seek", q={"levers": ["price"], "goal": "max"})
    stale = console.page.get_by_text("Out of date")
    with console.holding("optimizations") as arrived:
        console.press("Find the best settings")
        arrived()
        console.choose("product", "tea")
    for_all = console.value("price")
    expect(stale).to_be_visible()
    console.inspect_in_both("seek-outdated")
    console.press("Run it again")
    expect(stale).to_have_count(0)
    for_tea = console.value("price")
    assert for_tea < for_all

    for change in (
        lambda: console.choose("Goal", "Lowest profit"),
        lambda: console.field("Constraints, one a line").fill("price <= 5"),
    ):
        change()
        expect(stale).to_be_visible()
        console.page.go_back()
        expect(stale).to_have_count(0)
    answers = team(market).get("/v1/usage")["answers"]
    console.page.reload()
    assert console.value("price") == for_tea
    assert team(market).get("/v1/usage")["answers"] == answers


def test_goal_seek_gives_digits_to_suit_the_range(on):
    console = on(clinic, "seek", q={"levers": ["fee"], "goal": "max"})
    console.press("Find the best settings")
    assert console.value("fee") == pytest.approx(BEST_FEE, abs=0.005)
    console.inspect("seek")


def test_compare_is_busy_until_its_figures_follow(on):
    console = on(market, "decide")
    first = console.page.get_by_role("region", name="Scenario A")
    console.value("Difference")
    expect(console.page.locator(".scenarios .badge")).to_have_count(0)
    with console.holding("counterfactuals") as arrived:
        first.get_by_role("slider", name="tv").fill("30")
        arrived()
        expect(first).to_have_attribute("aria-busy", "true")
        console.sees("Updating…")
    gain = console.value("Difference")
    assert gain > 0
    console.page.reload()
    assert console.value("Difference") == gain
    console.inspect_in_both("compare")


def test_the_curve_draws_the_allowed_part_and_is_busy_while_it_changes(on):
    console = on(market, "curve")
    levels = list(map(number, console.rows("Each level")))
    assert len(levels) == 11
    assert min(levels) >= COST
    console.sees("Levels of price left out: 2. The change breaks the constraint 'price >= cost'")
    console.inspect_in_both("curve")
    with console.holding("sweeps") as arrived:
        console.choose("Lever", "tv")
        arrived()
        expect(console.page.locator(".results")).to_have_attribute("aria-busy", "true")
        console.sees("profit at each level of price")
    console.sees("profit at each level of tv")


def test_what_matters_finds_the_peak_and_tries_every_lever(on):
    console = on(clinic, "matters")
    best = console.rows("Each lever at its best")
    assert len(best) == 8
    ((dose, cells),) = (row for row in best.items() if row[0].startswith("dose"))
    assert "its peak" in dose
    assert number(cells[1]) == pytest.approx(((clinic()[1]["dose"] - BEST_DOSE) ** 2).mean(), 0.02)
    console.inspect("matters")
    console.page.get_by_role("checkbox", name="dose").uncheck()
    expect(console.page.get_by_text(dose)).to_have_count(0)
    console.inspect_in_both("matters")


def test_returns_and_a_budget_favour_the_better_channel(on):
    console = on(market, "returns", q={"outcome": "units"})
    roi = {lever: number(cells[2]) for lever, cells in console.rows("ROI").items()}
    assert roi == pytest.approx({"tv": 2, "search": 0.5}, abs=0.1)
    console.inspect_in_both("returns")

    console.follow("Budget")
    console.field("Budget").fill("400000")
    console.field("Largest change (%)").fill("30")
    console.press("Share out the budget")
    split = {lever: number(cells[1]) for lever, cells in console.rows("The budget's split").items()}
    assert split["tv"] > split["search"]
    assert sum(split.values()) == pytest.approx(400_000, abs=2)
    console.inspect_in_both("budget")


def test_a_price_list_is_downloaded(on):
    console = on(market, "prices")
    console.press("Find the list")
    _, (header, *lines) = console.download_csv("Download the list")
    prices = {line[0]: float(line[header.index("price planned")]) for line in lines}
    # Half of the way from the cost to where nothing sells, which channels and warmth raise by 2.15.
    assert prices == pytest.approx({"tea": 7.6, "coffee": 9}, abs=0.2)
    console.inspect_in_both("prices")


def test_targeting_lists_those_who_gain(on):
    console = on(clinic, "targeting", scope={"outcome": "visits"})
    console.press("Find the rules")
    rules = console.rows("Rules")
    console.sees("Targeting pays")
    console.inspect_in_both("targeting")
    _, (header, *lines) = console.download_csv("Download the list")
    ages = dict(clinic()[1].select("patient", "age").iter_rows())
    assert header[:2] == ["patient", "offer"]
    assert len(lines) == sum(number(cells[1]) for cells in rules.values()) > 100
    assert min(ages[line[0]] for line in lines) > 40

    console.follow("Scores")
    console.press("Score the rows")
    assert len(console.download_csv("Download the list")[1]) == 1 + len(ages)
    console.inspect_in_both("scores")


def test_a_backtest_sets_forecasts_beside_what_happened(on):
    console = on(market, "backtest", q={"outcome": "units", "horizon": 4, "origins": 1})
    console.page.get_by_role("checkbox", name=re.compile("that came")).check()
    console.press("Run the backtest")
    assert console.value("Error of a step") < console.value("Naive forecast's error")
    ((actual, *_),) = console.rows("Each forecast").values()
    assert number(actual) == pytest.approx(market()[1]["units"].tail(8).sum(), abs=1)
    console.inspect_in_both("backtest")
