"""Streamed rows: stored once, answered from, scored, and judged by the next fit."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from cfaas import engine
from cfaas.cli import app as command_line
from cfaas.runtime import refreshing
from cfaas.runtime.backlog import compacted
from cfaas.runtime.retrying import on_conflict
from cfaas_budget import Lanes
from tests.support import live
from tests.support.api import eventually, ok, refused
from tests.support.live import DAYS, PRICE, alerts, ask, caught_up, day, rows, send


@pytest.fixture
def stores(operator):
    return live.loaded(operator.new_tenant(refill_per_second=0))


def status(tenant):
    return tenant.get("/v1/contexts/live")["status"]


def total(records):
    return sum(row["units"] for row in records)


def refitted(tenant, version):
    eventually(lambda: status(tenant)["model_version"] > version, 300)


def test_answers_include_new_late_and_replaced_rows_with_the_same_model(stores):
    before = ask(stores)
    corrected = rows(100, 101, added=0.5)
    batches = [rows(DAYS, DAYS + 2), rows(DAYS + 4, DAYS + 5), rows(DAYS + 2, DAYS + 3), corrected]
    replies = [ok(send(stores, batch)) for batch in [*batches, batches[0]]]
    assert [one["data_version"] for one in replies] == [1, 2, 3, 4, 5]
    assert [(one["accepted"], one["scored"], one["alerts"]) for one in replies[:2]] == [
        (8, 8, []),
        (4, 4, []),
    ]
    after = caught_up(stores, 5)
    assert (after["data_version"], after["model_version"]) == (5, before["model_version"])
    assert after["rows"] == before["rows"] + 16
    added = sum(map(total, batches[:3])) + 4 * 0.5
    assert after["baseline"] == pytest.approx(before["baseline"] + added)
    assert after["delta"] / after["rows"] == pytest.approx(0.5 * PRICE, rel=0.02)
    assert after["delta"] == pytest.approx(ask(stores, method="exact")["delta"], rel=1e-3)

    ahead = ask(stores, horizon=7)
    assert ahead["period"]["start"] == day(DAYS + 5).isoformat()
    assert ahead["baseline"] == pytest.approx(total(rows(DAYS + 5, DAYS + 12)), rel=0.1)


def test_a_bad_row_is_refused_by_its_line_and_nothing_is_kept(stores):
    good, remaining = live.lines(rows(DAYS, DAYS + 1)), stores.get("/v1/usage")["balance"]
    bad = b'{"day": "2025-02-09", "store": "%s", "price": %s, "temp": 9, "units": 90}\n'
    for tail, line in [(b"\n" + bad % (b"east", b'"cheap"'), 6), (b"[1]\n", 5), (good, 5)]:
        assert refused(send(stores, good + tail), 422)["line"] == line
    refused(send(stores, bad % (b"EAST", b"4")), 422, "ambiguous_table")
    refused(send(stores, b"\n"), 422)
    assert status(stores)["data_version"] == 0
    assert stores.get("/v1/usage")["balance"] == remaining


def test_the_commands_name_a_bad_line_and_print_alerts(stores, site, monkeypatch):
    def run(*arguments, **options):
        names = {"CFAAS_URL": site, "CFAAS_KEY": stores.key, "NO_PROXY": "127.0.0.1"}
        return CliRunner().invoke(command_line, arguments, env=names, **options)

    monkeypatch.setattr("cfaas.client.streams.BATCH_ROWS", 4)
    sent = rows(DAYS, DAYS + 1, added=-40, store="north") + rows(DAYS + 1, DAYS + 2)
    sent[5]["units"] = "lots"
    text = b"\xef\xbb\xbf\r\n" + live.lines(sent).replace(b"\n", b"\r\n")
    result = run("stream", "live", "--batch=8", input=text)
    assert str(result.exception).startswith("Line 7 of the input was refused.")
    assert "Rows stored: 4." in result.stderr
    assert "provisional  units (store north) was" in run("alerts", "live").stdout


def test_an_event_is_raised_once_and_the_next_fit_confirms_it(stores, service):
    ok(send(stores, rows(DAYS, DAYS + 3)))
    faulty = rows(DAYS + 3, DAYS + 4, added=-25, store="north")
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(alerts, stores, wait=60)
        (alert,) = ok(send(stores, faulty))["alerts"]
    assert waiting.result() == [alert]
    assert (alert["outcome"], alert["where"]) == ("units", {"store": "north"})
    assert (alert["start"], alert["status"]) == (day(DAYS + 3).isoformat(), "provisional")
    assert alert["size"] == pytest.approx(-25, abs=4)
    (unexplained,) = (one for one in alert["causes"] if one["kind"] == "unexplained")
    assert unexplained["delta"] == pytest.approx(-25, abs=4)
    path = f"/v1/contexts/live/anchors/{alert['anchor']}"
    assert stores.get(path)["provisional"]

    service.workers.ingester._states.clear()  # As after a crash.
    for batch in (faulty, rows(DAYS + 4, DAYS + 6, added=-25, store="north")):
        assert ok(send(stores, batch))["alerts"] == []
    # A reading that was wrong, and is sent again.
    (slip,) = ok(send(stores, rows(DAYS + 6, DAYS + 7, added=30, store="west")))["alerts"]
    ok(send(stores, rows(DAYS + 6, DAYS + 7)))
    assert alerts(stores, after=alert["id"]) == [slip]
    assert alerts(stores, newest=True, limit=1) == [slip]

    ok(send(stores, rows(DAYS + 7, DAYS + 20)))  # The table has now grown enough for a fit.
    refitted(stores, 1)
    assert [(one["id"], one["status"]) for one in alerts(stores)] == [
        (alert["id"], "confirmed"),
        (slip["id"], "retracted"),
    ]
    anchor = stores.get(path)
    assert (anchor["provisional"], anchor["end"]) == (False, day(DAYS + 5).isoformat())
    assert status(stores)["rows"] == 4 * (DAYS + 20)
    stores.finish(stores.call("DELETE", path))
    assert [one["id"] for one in alerts(stores)] == [slip["id"]]


def test_rows_that_come_during_a_fit_are_fitted_after_it(stores, monkeypatch):
    entered, release, fit = threading.Event(), threading.Event(), engine.fit_model

    def held(*arguments, **options):
        entered.set()
        release.wait()
        return fit(*arguments, **options)

    monkeypatch.setattr(engine, "fit_model", held)
    ok(send(stores, rows(DAYS, DAYS + 25)))
    try:
        assert entered.wait(300)
        ok(send(stores, rows(DAYS + 25, DAYS + 50)))
        caught_up(stores, 2)
    finally:
        release.set()
    refitted(stores, 2)
    assert status(stores)["rows"] == 4 * (DAYS + 50)


def test_what_levers_and_declared_events_explain_raises_nothing(stores):
    cheap = [
        row | {"price": 3.0, "units": row["units"] + PRICE * (3.0 - row["price"])}
        for row in rows(DAYS, DAYS + 2)
    ]
    assert ok(send(stores, cheap))["alerts"] == []
    (shock,) = ok(send(stores, rows(DAYS + 2, DAYS + 3, added=12)))["alerts"]
    assert (shock["where"], shock["size"]) == (None, pytest.approx(12, abs=2))
    fair = {"name": "fair", "start": day(DAYS + 30).isoformat(), "where": {"store": "east"}}
    ok(stores.call("POST", "/v1/contexts/live/anchors", fair))
    assert ok(send(stores, rows(DAYS + 30, DAYS + 31, added=60, store="east")))["alerts"] == []


def test_a_new_entity_is_fitted_and_the_figures_are_those_of_one_upload(stores, operator):
    later = rows(DAYS, DAYS + 3)
    later += [row | {"store": "port"} for row in later if row["store"] == "east"]
    with ThreadPoolExecutor(5) as threads:
        replies = list(threads.map(lambda row: ok(send(stores, [row])), later))
    assert sorted(one["data_version"] for one in replies) == list(range(1, 16))
    assert sum(one["scored"] for one in replies) >= 12
    caught_up(stores, 15)
    stores.finish(stores.upload(live.csv(later[:1]), "live", "POST"))  # A last, whole fit.
    whole = operator.new_tenant().load("live", live.SPEC, live.csv(rows(0, DAYS) + later))
    streamed, uploaded = ask(stores), ask(whole)
    for figure in ("rows", "baseline", "delta", "interval"):
        assert streamed[figure] == pytest.approx(uploaded[figure])


def test_a_change_of_unit_warns_of_drift(stores, service, monkeypatch):
    def fahrenheit(first, stop):
        return [row | {"temp": 32 + 1.8 * row["temp"]} for row in rows(first, stop)]

    monkeypatch.setattr(refreshing.Refresher, "_queue_fit", lambda *_: False)
    ok(send(stores, fahrenheit(DAYS, DAYS + 10)))
    drifted = eventually(lambda: [one for one in alerts(stores) if one["kind"] == "drift"])
    assert [one["column"] for one in drifted] == ["temp"]
    assert "drift" in {warning["code"] for warning in ask(stores)["warnings"]}

    # A slow stream is compacted a few rows at a time.
    tenant = service.store.tenant(stores.tenant_id)
    compact = on_conflict(lambda: compacted(tenant, tenant.contexts.find("live")))
    compact()
    for first in range(DAYS + 10, DAYS + 16, 2):
        ok(send(stores, [row | {"price": 100 * row["price"]} for row in rows(first, first + 2)]))
        compact()
    assert "price" in {one["column"] for one in alerts(stores)}


def test_credits_quotas_and_retries(stores, operator, service):
    batch, balance = rows(DAYS, DAYS + 1), stores.get("/v1/usage")["balance"]
    first, again = (send(stores, batch, key="one") for _ in range(2))
    assert ok(first) == ok(again)
    assert again.headers["Idempotent-Replayed"] == "true"
    assert ok(first)["credits"] == {"charged": 1, "remaining": balance - 1}
    refused(send(stores, rows(DAYS + 1, DAYS + 2), key="one"), 422, "idempotency_key_reused")
    operator.change_plan(stores, max_rows=4 * DAYS + 6)
    refused(send(stores, rows(DAYS + 1, DAYS + 2)), 422, "quota_exceeded")
    assert status(stores)["data_version"] == 1
    assert "stream" in {record["kind"] for record in stores.get("/v1/audit")["items"]}
    assert service.store.tenant(stores.tenant_id).audit.verify().length


def test_a_full_queue_is_refused(stores, service, monkeypatch):
    entered, release = threading.Event(), threading.Event()

    def held(*_):
        entered.set()
        release.wait()
        raise refreshing.Stale

    monkeypatch.setattr(service, "streams", Lanes(running=1, waiting=0, total=8))
    with monkeypatch.context() as patch, ThreadPoolExecutor() as threads:
        patch.setattr("cfaas.runtime.ingesting._streamable", held)
        threads.submit(send, stores, rows(DAYS, DAYS + 1))
        entered.wait()
        reply = send(stores, rows(DAYS, DAYS + 1))
        release.set()
    refused(reply, 429)
    assert reply.headers["Retry-After"]


def test_an_erasure_reaches_streamed_rows_and_their_alerts(stores, service):
    (alert,) = ok(send(stores, rows(DAYS, DAYS + 1, added=-40, store="north")))["alerts"]
    answer_id = ok(send(stores, [rows(DAYS, DAYS + 1)[0] | {"store": "Zebediah's"}]))["id"]
    erasure = {"where": {"store": "Zebediah's"}}
    assert stores.finish(stores.call("POST", "/v1/contexts/live/erasures", erasure))["rows"] == 1
    assert alerts(stores) == []
    assert ask(stores)["rows"] == 4 * DAYS + 4
    stored = (path for path in service.settings.data_dir.rglob("*") if path.is_file())
    assert not any(b"Zebediah" in path.read_bytes() for path in stored)
    assert alert["id"] not in str(stores.get("/v1/audit")) and answer_id
