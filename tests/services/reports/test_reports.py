"""Reports of every kind, read back by LibreOffice Calc and by an HTML parser."""

import json
import re
import subprocess
from html.parser import HTMLParser
from importlib.resources import files
from io import BytesIO
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest

from cfaas.examples import offers
from cfaas.reports import differences
from cfaas.reports.drawing import drawing_of
from cfaas.reports.layout import Cell, Chart, Column, Row, Table, decimals_of, written
from cfaas.schemas.searches import SCHEMAS
from tests.support import shop
from tests.support.api import ADMIN_KEY, Api, ok, refused
from tests.support.programs import program

FORMULA, MARKUP, RICH = '=HYPERLINK("#A1",6*7)', "</title><script>1</script>", "<r><t>a</t></r>"
DEARER = {"intervention": {"price": {"shift": 1}}}
REQUESTS = {
    FORMULA: DEARER | {"group_by": "region", "output_format": "full", "also": ["=takings"]},
    MARKUP: {"intervention": {"price": 15}, "horizon": 14, "output_format": "full"},
    RICH: {"window": {"start": "2024-03-01"}},
    "sweep": {"grid": {"price": [4, {"scale": 0.9}], "ads": [{"shift": 2}]}},
    "Spend": {"kind": "exploration"},
    "contribution": {"kind": "contribution"},
    "optimization": {"levers": ["ads"], "goal": "max", "vary": "total", "budget": 1300},
    "infeasible": {"levers": ["price"], "goal": "max", "constraints": ["price > 30"]},
    "backtest": {"horizon": 3, "origins": 1},
    "explanation": {"kind": "explanation", "window": {"start": "2024-03-01", "end": "2024-03-07"}},
    "effects": DEARER | {"limit": 210},
}
SPEC = shop.SPEC | {
    "variables": shop.SPEC["variables"]
    | {
        "ads": {"role": "lever", "aggregate": "sum"},
        "=takings": {"role": "outcome", "formula": "price * units", "unit": "<b>"},
    }
}
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@pytest.fixture(scope="module")
def team(app):
    """A tenant, and its scenarios by context."""
    api, saved = Api(app, ADMIN_KEY).new_tenant(credits=10**6), {"shop": [], "trial": []}
    api.load(spec=SPEC, table=shop.table().replace(b"west", b"=1+1").replace(b"east", b"<i>"))
    trial = json.loads((files(offers) / "spec.json").read_text())
    api.load("trial", trial, (files(offers) / "data.csv").read_bytes())
    wanted = [("shop", name, its | {"outcome": "units"}) for name, its in REQUESTS.items()]
    for context, name, request in [*wanted, ("trial", "policy", {"lever": "offer"})]:
        body = {
            "name": name,
            "note": FORMULA,
            "kind": request.pop("kind", None),
            "request": request,
        }
        saved[context].append(ok(api.call("POST", f"/v1/contexts/{context}/scenarios", body)))
    assert {one["kind"] for its in saved.values() for one in its} == SCHEMAS.keys()
    return api, saved


def post(team, context, format_, **fields):
    api, saved = team
    ids = [one["id"] for one in saved[context]]
    body = {"business_context": context, "scenarios": ids, "format": format_} | fields
    return api.call("POST", "/v1/reports", body)


def report(*arguments, **fields):
    reply = post(*arguments, **fields)
    assert reply.is_success, reply.text
    return reply.content


def figures_of(scenario):
    """Some that a report must hold, taken from the reply."""
    result = scenario["latest"]["result"]
    match scenario["kind"]:
        case "counterfactual" if not result["delta"]:
            return [result["baseline"]]
        case "counterfactual":
            parts = [result, *result["groups"], *(result["also"] or {}).values()]
        case "sweep" | "exploration":
            parts = result["scenarios"]
        case "optimization":
            parts = [result["answer"], *result["curve"]] if result["answer"] else []
        case "contribution":
            ads, price = result["items"]
            return [ads["roi"], *ads["roi_interval"], price["elasticity"]]
        case "backtest":
            return [result["error"], result["naive_error"], *result["origins"][0]["interval"]]
        case "explanation":
            parts = result["causes"]
        case "effects":
            parts = result["items"]
        case "policy":
            parts = [result["gain"], *result["rules"], *result["curve"]]
    return [number for part in parts for number in (part["delta"], *part["interval"])]


def sentences_of(scenario):
    result = scenario["latest"]["result"]
    warnings = [one["detail"] for one in result["warnings"]]
    return [scenario["name"], FORMULA, result["understood"], *warnings, "Assumptions"]


def test_a_spreadsheet_program_reads_every_figure_chart_and_text_back(team, tmp_path):
    for context, language in [("shop", "en"), ("trial", "zh")]:
        workbook = report(team, context, "xlsx", language=language)
        (tmp_path / f"{context}-{language}.xlsx").write_bytes(workbook)
        with ZipFile(BytesIO(workbook)) as archive:
            assert not [name for name in archive.namelist() if "media" in name]
            charts = [archive.read(its) for its in archive.namelist() if "charts/chart" in its]
        if context == "shop":  # The second shows four effects that are all near -6.
            assert re.search(rb'<c:max val="0(.0)?"/>', charts[1])
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    books = [tmp_path / "shop-en.xlsx", tmp_path / "trial-zh.xlsx"]
    command = [program("soffice"), profile, "--headless", "--convert-to", "fods", *books]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=300)

    for book, scenarios in zip(books, team[1].values(), strict=True):
        sheets = ElementTree.parse(book.with_suffix(".fods")).findall(f"*/*/{TABLE}table")
        for sheet, scenario in zip(sheets[1:], scenarios, strict=True):
            cells = sheet.findall(f"{TABLE}table-row/{TABLE}table-cell")
            assert not [cell for cell in cells if cell.get(f"{TABLE}formula")]
            numbers = [float(its) for cell in cells if (its := cell.get(f"{OFFICE}value"))]
            for figure in figures_of(scenario):
                assert pytest.approx(figure, rel=1e-12) in numbers, scenario["name"]
            texts = ["".join(line.itertext()) for cell in cells for line in cell.findall("{*}p")]
            if scenario["kind"] == "policy":
                assert {"问题", "假设", "警告"} <= set(texts)
            else:
                assert set(sentences_of(scenario)) <= set(texts)
                assert any(text.startswith("Model version 1 and") for text in texts)
            if scenario["name"] == FORMULA:
                assert {"=1+1", "<i>", "=takings (<b>)"} <= set(texts)
            series = sheet.findall(".//{*}chart//{*}series")
            assert bool(series) == (scenario["name"] != "infeasible")
            if scenario["kind"] == "sweep":
                assert b"error-upper-range" in ElementTree.tostring(sheet)
            for one in series:
                (cells,) = [
                    its for name, its in one.items() if name.endswith("values-cell-range-address")
                ]
                assert sheet.get(f"{TABLE}name") in cells


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.attributes, self.sections = set(), set(), [[]]
        self.feed(content.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        self.sections += [[]] * (tag == "section")

    def handle_data(self, data):
        self.sections[-1].append(data)


def test_a_page_holds_all_that_it_needs_and_no_markup_of_a_users(team):
    content = report(team, "shop", "html", title=MARKUP)
    page = Page(content)
    assert "svg" in page.tags
    assert not page.tags & {"script", "link", "img", "b", "r"}
    assert not page.attributes & {"src", "href"}
    assert b"url(" not in content
    assert page.sections[0].count(MARKUP) == 2
    for at, (texts, scenario) in enumerate(zip(page.sections[2:], team[1]["shop"], strict=True), 1):
        assert {f"{at}. {scenario['name']}", *sentences_of(scenario)[1:]} <= set(texts)
        shown = re.findall(r"-?\d+\.?\d*", " ".join(texts).replace(",", ""))
        for figure in figures_of(scenario)[:600]:
            assert pytest.approx(figure, rel=5e-3, abs=1e-3) in map(float, shown), scenario["name"]
    assert "These are the first 200 of 210 rows. The workbook has them all." in page.sections[-1]
    assert any("first 210 of 240 items" in text for text in page.sections[-1])
    assert "Verdict" not in page.sections[4], "A question that changes nothing has no verdict."


@pytest.mark.parametrize("context", ["shop", "trial"])
def test_a_chinese_page_translates_its_own_words_and_not_a_users(team, context):
    sections = Page(report(team, context, "html", language="zh")).sections
    assert {"问题", "假设", "警告"} <= set(sections[-1])
    assert team[1][context][-1]["latest"]["result"]["understood"] not in sections[-1]
    assert context == "trial" or "5. Spend" in sections[6]


def test_a_report_is_free_audited_and_named(team):
    api, saved = team
    spent = api.get("/v1/usage")["spent"]
    reply = post(team, "trial", "xlsx", title='优惠 "a"/b', result="pinned")
    assert reply.headers["Content-Disposition"].endswith("%E4%BC%98%E6%83%A0%20%22a%22%2Fb.xlsx")
    entry = api.get("/v1/audit")["items"][0]
    assert (entry["kind"], entry["request"]["scenarios"]) == (
        "report.made",
        [saved["trial"][0]["id"]],
    )
    assert api.get("/v1/usage")["spent"] == spent
    refused(post(team, "shop", "html", scenarios=[saved["trial"][0]["id"]]), 404)
    for ids in ([], ["a", "a"], list("abcdefghijklmnopqrstu")):
        refused(post(team, "shop", "html", scenarios=ids), 422)


def test_a_moved_figure_is_found_in_every_kind_and_a_long_list_is_counted(team):
    def doubled(part):
        if isinstance(part, dict):
            return {
                k: its if k in ("interpreted", "budget") else doubled(its)
                for k, its in part.items()
            }
        if isinstance(part, list):
            return list(map(doubled, part))
        return 2 * part if isinstance(part, float) else part

    for scenario in (one for its in team[1].values() for one in its if one["name"] != "infeasible"):
        kind, result = scenario["kind"], scenario["latest"]["result"]
        assert differences(kind, result, result) == []
        found = differences(kind, result, doubled(result))
        moved = [one for one in found if one.kind == "figure" and one.before and one.after]
        assert moved, kind
        assert all(one.after == pytest.approx(2 * one.before) for one in moved), kind
        if kind == "effects":
            assert (len(moved), found[-1].kind, found[-1].after) == (12, "more", 198)


def test_bars_are_in_proportion_and_their_intervals_are_on_the_same_scale():
    rows = [Row("a", [Cell(-2, (-3, -1))]), Row("b", [Cell(6)]), Row("c", [Cell(None)])]
    lines = drawing_of(Table("t", "h", [Column("c")], rows, Chart("bars", [0]))).lines
    a, b = (line.points for line in lines if line.style == "bar")
    (whisker,) = (line.points for line in lines if line.style == "whisker")
    zero, unit = b[0][0], (b[1][0] - b[0][0]) / 6
    ends = [(point[0] - zero) / unit for point in (a[0], a[1], whisker[0], whisker[-1])]
    assert ends == pytest.approx([0, -2, -3, -1], abs=0.01)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (Cell(233952.4), "233,952"),
        (Cell(0.00012344), "0.0001234"),
        (Cell(1003.44, (1003.1, 1003.8)), "1,003.44"),
        (Cell(-1e-9, (-1, 1)), "0.000"),
    ],
)
def test_a_figure_has_the_digits_that_its_size_and_interval_need(cell, text):
    assert written(cell.value, decimals_of(cell)) == text
