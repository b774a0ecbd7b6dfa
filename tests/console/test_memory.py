"""Events on hourly rows with two outcomes. Each test has its own events, so their order is free."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.console.driving import CHINESE
from tests.console.worlds import OUTAGE, csv, hours
from tests.support.api import ok

PATH = "/v1/contexts/hours/anchors"
RAW_ID = re.compile(r"\b(anc|key)_\w")
SPANS = "Chart.getChart(document.querySelector('canvas')).config.options.spans"


@pytest.fixture
def tenant(team):
    """Once any refit that an earlier test began is done."""
    tenant = team(hours)
    tenant.finish(tenant.call("GET", "/v1/contexts/hours"))
    return tenant


def detected(tenant, start):
    (anchor,) = (one for one in tenant.get(PATH)["items"] if one["start"].startswith(start))
    return anchor


def row_of(console, name):
    return console.page.locator("li.anchor").filter(has=console.page.get_by_text(name, exact=True))


def test_an_event_has_hours_and_its_what_if_has_its_outcome_and_span(on):
    console = on(hours, "memory", outcome="calls")
    console.press("Declare an event")
    console.field("Name").fill(" ")
    console.field("From").fill(OUTAGE[0])
    console.field("To").fill(OUTAGE[1])
    console.press("Save")
    expect(console.page.locator("dialog input:invalid")).to_have_value(" ")
    console.field("Name").fill("outage")
    console.page.reload()
    console.inspect_in_both("declare")
    console.press("Save")
    expect(row_of(console, "outage")).to_contain_text("load −")
    row_of(console, "outage").get_by_role("link").click()
    assert console.value("Difference") == pytest.approx(8, abs=1.5)
    expect(console.page.locator(".understood")).to_contain_text(
        re.compile("load.*without outage.*2024-03-05 14:00 to 2024-03-05 17:00")
    )


def test_a_future_events_what_if_covers_only_its_span(on, tenant):
    fair = {"name": "fair", "start": "2024-03-12T10:00", "end": "2024-03-12T15:00"}
    like = detected(tenant, "2024-03-02")["type"]
    tenant.finish(tenant.call("POST", PATH, fair | {"type": like, "outcome": "calls"}))
    console = on(hours, "memory", outcome="load")
    row_of(console, "fair").get_by_role("link").click()
    assert console.value("Difference") < -10
    console.sees("6 rows")


def test_the_timeline_says_what_it_plots_and_draws_a_shift_to_its_end(on, tenant):
    shift = detected(tenant, "2024-03-08")
    console = on(hours, "memory", outcome="calls")
    console.sees("Each point is the average of its rows, not their total.")
    console.settle()
    spans = {one["name"]: one["span"] for one in console.page.evaluate(SPANS)}
    points = tenant.get("/v1/contexts/hours/series", outcome="calls")["points"]
    assert spans[shift["name"]][1] == len(points) - 1 > spans[shift["name"]][0]


def test_the_digest_is_worked_through_by_name_and_in_chinese(on, tenant):
    first, second = detected(tenant, "2024-03-02"), detected(tenant, "2024-03-04")
    console = on(hours, "memory")
    digest = console.page.get_by_role("region", name=re.compile("Digest|摘要"))
    console.settle()
    digest.locator("details").evaluate_all("all => all.forEach((one) => (one.open = true))")
    expect(digest).to_contain_text(re.compile(r"Times seen: \d\."))
    expect(digest).not_to_contain_text(RAW_ID)
    console.inspect_in_both("memory")
    console.press("中文")
    expect(digest).not_to_contain_text(re.compile("Detected|Revised|spiked|stepped|rise"))
    console.press("English")

    def entry(anchor):
        dealt_with = console.page.get_by_role("button", name="Dismiss")
        return digest.locator("li").filter(has_text=anchor["name"], has=dealt_with).first

    entry(first).get_by_role("link").click()
    expect(row_of(console, first["name"])).to_be_focused()
    console.press("Correct", within=entry(first))
    expect(console.field("Name")).to_have_value(first["name"])
    console.press("Cancel")
    console.press("Confirm", within=entry(first))
    expect(row_of(console, first["name"])).to_contain_text("Confirmed")
    console.press("Dismiss", within=entry(second))
    expect(row_of(console, second["name"])).to_contain_text("Muted")

    console.press("History", within=row_of(console, first["name"]))
    history = console.page.get_by_role("dialog")
    expect(history).to_contain_text(f"{tenant.get('/v1/usage')['person']} · Changed confirmed.")
    expect(history).not_to_contain_text(RAW_ID)
    console.inspect_in_both("history")
    console.open("ask", context="hours", q={"outcome": "calls", "ignore": [second["id"]]})
    console.sees(f"ignoring {second['name']}")


def test_health_is_in_chinese(on):
    console = on(hours, "model", locale="zh-CN")
    lights = console.page.locator(".light")
    lights.first.wait_for(state="attached")
    for text in lights.locator("strong, p").all_text_contents():
        assert CHINESE.search(text), text


def test_memory_is_seen_and_restored_as_of_a_time_and_errors_stay_beside_their_event(on, tenant):
    shift, then = detected(tenant, "2024-03-08"), datetime.now(UTC).isoformat()
    ok(tenant.call("PATCH", f"{PATH}/{shift['id']}", {"weight": 0.5}))
    console = on(hours, "memory")
    row = row_of(console, shift["name"])
    expect(row).to_contain_text("Weight 50%")
    console.page.route(f"**/anchors/{shift['id']}", lambda patch: patch.abort(), times=1)
    console.press("Pin", within=row)
    expect(row.get_by_role("alert")).to_contain_text("The service cannot be reached")

    console.field("See memory as of").fill("2001-01-01T00:00")
    console.sees("No events yet")
    console.open("memory", context="hours", as_of=then)
    expect(row).not_to_contain_text("Weight")
    console.inspect_in_both("as-of")
    console.press("Restore this memory")
    dialog = console.page.get_by_role("dialog")
    expect(dialog.get_by_role("listitem")).to_have_text([f"Roll back {shift['name']}"])
    console.press("Restore this memory", within=dialog)
    console.sees("Declare an event")
    assert tenant.get(f"{PATH}/{shift['id']}")["weight"] == 1


def test_an_alert_appears_live(open_console, operator):
    spec, rows = hours()
    only_load = spec | {"variables": {"load": spec["variables"]["load"]}}
    tenant = operator.new_tenant().load("hours", only_load, csv(rows.head(72)))
    console = open_console(tenant, "alerts")
    console.sees("No alerts")
    with console.page.expect_request("**/alerts?*wait=*"):
        console.page.reload()
    console.follow("Ask")
    surge = b'{"hour": "2024-03-04 00:00", "load": 90}\n'
    headers = {"Content-Type": "application/x-ndjson"}
    (alert,) = ok(tenant.call("POST", "/v1/contexts/hours/stream", surge, headers))["alerts"]
    expect(console.page.get_by_role("alert")).to_contain_text(alert["summary"])
    console.inspect("alert-toast")
    console.follow("See the alerts")
    expect(console.page.locator("main li")).to_contain_text(["from 2024-03-04 00:00"])
    console.inspect_in_both("alerts")
