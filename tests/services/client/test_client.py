import io
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cfaas
from cfaas.client.inputs import table_bytes
from tests.support import shop

RISE = {"price": {"shift": 1}}


@pytest.fixture
def client(signed_in):
    with cfaas.Client() as client:
        yield client


def test_the_public_names_are_the_client_its_replies_and_its_errors():
    kinds = (cfaas.Client, cfaas.CfaasError, cfaas.client.results.Result)
    assert all(issubclass(getattr(cfaas, name), kinds) for name in cfaas.__all__)


@pytest.mark.parametrize(
    "frame",
    [
        lambda csv: pl.read_csv(csv, try_parse_dates=True),
        lambda csv: pd.read_csv(csv, parse_dates=["day"], index_col="day"),
    ],
    ids=["polars", "pandas"],
)
def test_a_frame_gives_the_answer_that_its_file_gives(client, frame):
    upload = client.load("风电场 A?#", frame(io.BytesIO(shop.table())), shop.SPEC)
    assert (upload.report.rows, upload.report.columns[0].read_as) == (shop.ROWS, "date")
    delta = client.ask("风电场 A?#", intervention=RISE).delta
    assert delta == pytest.approx(client.ask("shop", intervention=RISE).delta)
    assert delta == pytest.approx(shop.PRICE, rel=0.02)


def test_pandas_gaps_and_categories_arrive_as_they_were():
    frame = pd.DataFrame(
        {
            "when": pd.to_datetime(["2024-01-01 08:00", None]).tz_localize("Asia/Shanghai"),
            "kind": pd.Categorical([None, "a"]),
            "count": pd.array([None, 2], dtype="Int64"),
            7: [1.234, np.nan],
        }
    )
    sent = pl.read_parquet(table_bytes(frame))
    assert sent.columns == ["when", "kind", "count", "7"]
    assert sent.rows() == [(frame["when"][0], None, None, 1.234), (None, "a", 2, None)]
    assert sent.schema["when"].time_zone == "Asia/Shanghai"


def test_a_question_may_hold_dates_and_numpy_values(client):
    window = {"start": date(2024, 2, 1), "end": pd.Timestamp("2024-02-10")}
    change = {"price": {"shift": np.float32(1)}}
    assert client.ask("shop", intervention=change, window=window).rows == 10


def test_an_answer_converts_to_a_frame(client):
    answer = client.ask("shop", "raise price by 1 by region", aggregate="sum")
    assert answer.to_polars()["delta"].sum() == pytest.approx(answer.delta)
    assert sorted(answer.to_pandas()["region"]) == ["east", "north", "south", "west"]
    whole = client.ask("shop", intervention=RISE)
    assert whole.to_polars().select("delta_low", "delta_high").rows() == [whole.interval]


def test_a_notebook_shows_markup_as_text(client):
    answer = client.ask("shop", intervention=RISE, group_by="region")
    answer.summary, answer.groups[0].key = "<i>", {"<u>": "<s>"}
    shown = answer._repr_html_()
    assert all(f"&lt;{tag}&gt;" in shown and f"<{tag}>" not in shown for tag in "ius")


def test_the_language_of_an_answer_can_be_chosen(client):
    assert not client.ask("shop", intervention=RISE, language="zh").summary.isascii()
    assert not client.ask("shop", "raise price by 1", language="zh").summary.isascii()


def test_errors_are_typed_and_keep_their_fields(client, site):
    with pytest.raises(cfaas.InvalidInput) as refusal:
        client.ask("shop", "raise prise by 1")
    assert (refusal.value.code, refusal.value.pointer) == ("unclear_query", "/query")
    assert "price" in refusal.value.extra["candidates"]
    with pytest.raises(cfaas.NotFound):
        client.ask("absent")
    with pytest.raises(cfaas.Unauthorized), cfaas.Client(site, "wrong") as stranger:
        stranger.usage()


@pytest.mark.parametrize("name", ["", "..", "shop/anchors"])
def test_a_name_never_becomes_another_route(client, name):
    with pytest.raises(cfaas.InvalidInput):
        client.delete_context(name)


def test_a_failed_fit_raises(client, monkeypatch):
    def fail(*_, **__):
        raise cfaas.InvalidInput("Too few rows.")

    monkeypatch.setattr("cfaas.engine.fit_model", fail)
    with pytest.raises(cfaas.JobFailed, match="Too few rows"):
        client.add_rows("shop", shop.table(3, first=date(2025, 1, 1)))


def test_a_list_is_read_to_its_end(client, signed_in):
    for _ in range(4):
        signed_in.new_key("viewer")
    assert len({key["id"] for key in client.items("/v1/keys", limit=2)}) == 5


def test_searches_give_a_row_for_each_scenario(client):
    swept = client.sweep("shop", {"price": np.array([4.0, 6.0, 8.0])}).to_polars()
    slopes = swept["intervention"].diff() / swept["price"].diff()
    assert slopes.drop_nulls().to_list() == pytest.approx([shop.PRICE] * 2, rel=0.03)
    assert client.explore("shop").to_polars()["delta"].is_sorted(descending=True)
    best = client.optimize("shop", ["ads"], constraints=["ads <= 7"])
    assert best.to_pandas()["ads"].tolist() == pytest.approx([7], abs=0.01)


def test_results_are_plotted(client):
    (row,) = (found := client.contributions("shop", ["price"])).to_polars().to_dicts()
    ends, point, _ = found.plot().axes[0].lines
    assert [*ends.get_xdata(), *point.get_xdata()] == [
        row[f"elasticity{end}"] for end in ("_low", "_high", "")
    ]
    answer = client.ask("shop", horizon=5, intervention={"price": 4}, output_format="full")
    _, what_if = answer.plot().axes[0].lines
    assert list(what_if.get_ydata()) == [step.intervention for step in answer.series]
    plan = client.optimize("shop", ["ads"], vary="total", max_change=0.02)
    before, after = plan.plot().axes[0].patches
    assert after.get_width() / before.get_width() == pytest.approx(1.02, abs=0.001)
