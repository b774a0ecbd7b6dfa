import csv
import re
from pathlib import Path

import polars as pl
from playwright.sync_api import expect

from tests.support import bakery, shop

MARKUP = "<img src=x onerror=alert(1)><b>fair</b>"


def number(figure):
    return float(re.match(r"[+-]?[\d.]+", figure.inner_text().replace("−", "-"))[0])


def test_from_an_upload_to_an_answer_an_optimum_and_a_muted_anchor(open_console, operator):
    console = open_console("en-GB")
    page = console.page
    console.inspect("en-sign-in")
    console.sign_in(operator.new_tenant().key)
    console.inspect("en-start")

    file = {"name": "bakery.csv", "mimeType": "text/csv", "buffer": bakery.csv(bakery.frame())}
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_label("Role of price").select_option(label="I control it")
    page.get_by_label("Role of sales").select_option(label="A result I care about")
    page.get_by_label("How sales adds up").select_option(label="Average")
    console.inspect("en-describe")
    console.press("Fit the model")
    console.sees("bakery is ready")
    console.inspect("en-fitted")

    console.follow("Ask a question")
    page.get_by_label("Your question").fill("What if price were 1 higher?")
    page.keyboard.press("Enter")
    assert abs(number(console.figure("Difference")) - bakery.PRICE) < 0.5
    console.inspect("en-answer")
    page.get_by_role("slider", name="price").fill("-1")
    expect(console.figure("Difference")).to_contain_text("+")

    console.follow("Decide")
    console.press("Goal seek")
    console.press("Find the best settings")
    expect(page.get_by_role("heading", name="The best settings")).to_be_visible()
    assert abs(number(console.figure("price")) - bakery.frame()["price"].min()) < 0.05
    console.inspect("en-goal-seek")

    console.follow("Memory")
    console.press("Declare an event")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("Note").fill(MARKUP)
    page.get_by_role("textbox", name="From").fill(bakery.week(bakery.RISE_WEEK))
    page.get_by_label("How it played out").select_option(label="It changed things for good")
    console.inspect("en-declare")
    console.press("Save")
    anchor = page.locator("li.anchor").filter(has_text=MARKUP)
    expect(anchor).to_contain_text("sales +")
    expect(anchor.get_by_text(MARKUP, exact=True)).to_have_count(2)
    console.inspect("en-memory")

    def forecast():
        console.follow("Ask")
        console.press("Looking ahead")
        return number(console.figure("Forecast"))

    remembered = forecast()
    console.sees(MARKUP)
    console.inspect("en-forecast")
    console.follow("Memory")
    anchor.get_by_role("button", name="Mute").click()
    expect(anchor).to_contain_text("Muted")
    assert forecast() != remembered
    console.follow("Memory")
    anchor.get_by_role("link", name="What if this had not happened?").click()
    assert number(console.figure("Difference")) < 0

    console.follow("Admin")
    console.sees("Declared an event")
    console.inspect("en-admin")


def test_every_screen_in_chinese(open_console, tenant):
    console = open_console("zh-CN")
    page = console.page
    console.inspect("zh-sign-in")
    console.sign_in(tenant.key)
    page.locator(".query input").fill("price 提高10%，按 region 看 units")
    page.keyboard.press("Enter")
    expect(page.locator(".summary")).to_contain_text(re.compile("[\u4e00-\u9fff]"))
    console.inspect("zh-answer")
    for screen in ("start", "memory", "admin", "decide"):
        page.locator(f"nav a[href^='#/{screen}']").click()
        console.inspect(f"zh-{screen}")
    for view in range(1, 4):
        page.locator(".tabs button").nth(view).click()
        console.inspect(f"zh-decide-{view}")


def test_a_label_stays_text_in_a_downloaded_csv(open_console, operator):
    formula = '=HYPERLINK("x"),1'
    table = pl.read_csv(shop.table()).with_columns(pl.col("region").replace("west", formula))
    console = open_console("en-GB")
    console.sign_in(operator.new_tenant().load(table=table.write_csv().encode()).key)
    console.page.get_by_label("Your question").fill("raise price by 1, by region")
    console.page.keyboard.press("Enter")
    with console.page.expect_download() as download:
        console.press("Download CSV")
    lines = Path(download.value.path()).read_text("utf-8-sig").splitlines()
    assert f"'{formula}" in [row["label"] for row in csv.DictReader(lines)]


def test_every_text_has_a_translation():
    folder = Path(__file__).parents[2] / "services" / "cfaas" / "console"
    source = "".join(path.read_text() for path in folder.glob("[!v]*/**/*.js"))
    texts = set(re.findall(r'\bt\("((?:[^"\\]|\\.)*)"', source))
    chinese = (folder / "lib" / "zh.js").read_text()
    assert len(texts) > 200
    assert [
        text for text in texts if f'"{text}":' not in chinese and f" {text}:" not in chinese
    ] == []


def test_a_time_in_two_columns(open_console, operator):
    console = open_console("en-GB")
    page = console.page
    console.sign_in(operator.new_tenant().key)
    rows = [f"2024-03-{1 + at // 24:02},{at % 24},{at % 7},{at % 7 + at % 5}" for at in range(240)]
    table = "\n".join(["Date,Hour,price,sales", *rows]).encode()
    file = {"name": "bikes.csv", "mimeType": "text/csv", "buffer": table}
    page.locator("input[type=file]").set_input_files(file)
    role = page.get_by_label("Role of Hour")
    expect(role.locator("option:checked")).to_have_text("The date or period")
    role.select_option(label="Leave it out")
    role.select_option(label="The date or period")
    console.press("Fit the model")
    console.sees("bikes is ready")
    console.follow("Ask a question")
    expect(page.get_by_role("combobox", name="Hour")).to_be_visible()
