"""Effects and policies over HTTP, and through the client and the commands."""

import io
import json
from importlib.resources import files

import polars as pl
import pytest
from typer.testing import CliRunner

import cfaas
from cfaas.cli import app as command_line
from cfaas.examples import offers
from tests.support.api import ok, refused

SPEC = json.loads((files(offers) / "spec.json").read_text())
VOUCHER = {"intervention": {"offer": "voucher"}, "versus": {"offer": "none"}}
ASKED = {"business_context": "offers"} | VOUCHER
NEW = (
    b"customer,age,orders,months_away,area,notes\n"
    b"=1+1,30,2,12,city,x\n007,40,3,1,town,\nc3,50,,10,moon,y\n"
)


@pytest.fixture
def shop(signed_in):
    return signed_in.load("offers", SPEC, (files(offers) / "data.csv").read_bytes())


def with_file(api, rows=NEW, asked=ASKED, **headers):
    headers["Authorization"] = f"Bearer {api.key}"
    parts = {"request": json.dumps(asked).encode(), "rows": rows}
    return api.http.post("/v1/effects", files=parts, headers=headers)


def test_pages_make_up_the_file_and_are_charged_as_quoted(shop):
    asked = ASKED | {"limit": 4000}
    first = ok(shop.call("POST", "/v1/effects", asked))
    second = ok(shop.call("POST", "/v1/effects", asked | {"cursor": first["next_cursor"]}))
    assert (first["count"], second["next_cursor"]) == (offers.CUSTOMERS, None)
    assert first["credits"]["charged"] == ok(shop.call("POST", "/v1/quotes", asked))["cost"]
    whole = shop.call("POST", "/v1/effects", ASKED, {"Accept": "application/vnd.apache.parquet"})
    paged = [
        (one["key"]["customer"], pytest.approx(one["delta"]))
        for one in first["items"] + second["items"]
    ]
    assert pl.read_parquet(whole.content)["customer", "delta"].rows() == paged
    assert shop.get(f"/v1/effects/{first['id']}", limit=2)["items"] == first["items"][:2]
    refused(shop.call("POST", "/v1/effects", asked | {"cursor": "4000_9_9"}), 409, "stale_cursor")


def test_a_file_keeps_its_order_and_its_text(shop):
    reply = with_file(shop, Accept="text/csv", **{"Idempotency-Key": "k"})
    assert reply.headers["Warning-Codes"] == "missing_values"
    assert [line.split(",")[0] for line in reply.text.splitlines()[1:]] == [
        '"\'=1+1"',
        '"007"',
        '"c3"',
    ]
    table = pl.read_csv(io.StringIO(reply.text))
    assert table["delta"].to_list() == pytest.approx([10.5, -4.5, 10.5], abs=3)
    assert table["guessed"].to_list() == [None, None, "area, orders"]
    again = with_file(shop, **{"Idempotency-Key": "k"})
    assert (again.headers["Idempotent-Replayed"], ok(again)["items"][1]["key"]) == (
        "true",
        {"customer": "007"},
    )
    refused(with_file(shop, NEW + b"c4,1,1,1,city,\n", **{"Idempotency-Key": "k"}), 422)
    refused(with_file(shop, b"customer,age\nc1,30\n"), 422, "missing_column")


def test_a_job_has_a_result_until_it_is_erased(shop):
    started = with_file(shop, Prefer="respond-async")
    assert started.status_code == 202
    job = shop.wait(started.json()["job"])
    assert (job["state"], job["result"]["count"]) == ("done", 3)
    refused(shop.new_key("viewer").call("GET", f"/v1/jobs/{job['id']}"), 403)
    (entry,) = shop.get("/v1/audit", kind="effects")["items"]
    assert entry["answer_id"] == job["result"]["id"]
    failing = ok(
        shop.call("POST", "/v1/effects", ASKED | {"per": ["bought"]}, {"Prefer": "respond-async"})
    )
    assert "comes before" in shop.wait(failing["job"])["error"]
    erasure = ok(
        shop.call("POST", "/v1/contexts/offers/erasures", {"where": {"customer": {"ne": "c1"}}})
    )
    shop.wait(erasure["job"])
    assert shop.get(f"/v1/jobs/{job['id']}")["result"] is None
    refused(shop.call("GET", f"/v1/effects/{entry['answer_id']}"), 404)


def test_a_job_whose_gateway_is_lost_fails_and_holds_up_no_fit(shop, service, monkeypatch):
    context, queue = (
        service.store.tenant(shop.tenant_id).contexts.find("offers"),
        service.store.queue,
    )
    monkeypatch.setattr(queue, "lease_seconds", 3600)
    lease = queue.begin(shop.tenant_id, context.id, "effects", None)
    assert shop.get("/v1/contexts/offers")["job"] is None
    shop.load("another")
    queue.abandon(lease)
    assert shop.wait(lease.job.id)["error_code"] == "interrupted"


def test_a_breakdown_by_row_needs_an_editor_and_says_that_it_is_no_score(shop):
    viewer, asked = shop.new_key("viewer"), ASKED | {"group_by": "customer", "where": {"age": 30}}
    refused(viewer.post(asked), 403)
    answer = ok(shop.post(asked))
    assert "/v1/effects" in next(
        w["detail"] for w in answer["warnings"] if w["code"] == "not_a_score"
    )
    refused(viewer.call("GET", f"/v1/counterfactuals/{answer['id']}"), 403)
    effects = ok(shop.call("POST", "/v1/effects", ASKED | {"limit": 1}))
    refused(viewer.call("GET", f"/v1/counterfactuals/{effects['id']}"), 403)


def test_the_client_takes_and_gives_frames(shop):
    new = offers.generate(1, 500).drop("offer", "bought")
    with cfaas.Client() as client:
        found = client.effects("offers", rows=new, **VOUCHER)
        rules = client.policy("offers", "offer", ["none", "voucher", "delivery"], capacity=2500)
    truth = 50 * (offers.chance(new, pl.lit("voucher")) - offers.chance(new, pl.lit("none"))) - 5
    assert found.to_pandas()["customer"].tolist() == new["customer"].to_list()
    assert ((found.to_polars()["delta"].to_numpy() > 0) == (truth > 0)).mean() > 0.9
    assert rules.gain.sure
    assert "months_away >= 9" in rules.to_polars()["where"][0]
    assert len(rules.plot().axes[0].lines) == len(found.plot().axes[0].lines) == 2


def test_the_commands(shop, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(command_line, arguments, catch_exceptions=False).stdout

    (tmp_path / "new.csv").write_bytes(NEW)
    paths = f"--rows={tmp_path / 'new.csv'}", f"--out={tmp_path / 'scores.csv'}"
    assert "Of these 3 items" in run("effects", "offers", json.dumps(VOUCHER), *paths)
    assert pl.read_csv(tmp_path / "scores.csv").height == 3
    assert "Targeting pays" in run("policy", "offers", "offer", "--option=none", "--option=voucher")
    assert "north" in run("optimize", "shop", "price", "--per=region")
