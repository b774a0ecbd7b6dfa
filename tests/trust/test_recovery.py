"""Backups, a released data folder, and stores that fail."""

import json
import threading
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest
from starlette.testclient import TestClient
from typer.testing import CliRunner

from cfaas.api import create_app
from cfaas.cli import app as command_line
from cfaas.errors import InvalidInput
from cfaas.runtime import refitting
from cfaas.runtime.service import Service
from cfaas.settings import Settings
from cfaas_tenants import backup
from tests.support import bakery, shop
from tests.support.api import ADMIN_KEY, Api, eventually, ok, refused
from tests.support.remains import places_holding

RELEASED = sorted((Path(__file__).parent / "released").glob("*.zip"))
KEPT = [
    *("id", "name", "type", "start", "end", "shape", "where", "outcome", "note", "origin"),
    *("state", "muted", "pinned", "weight", "confirmed", "superseded_by"),
]


@contextmanager
def serving(data_dir, **fields):
    service = Service.in_process(Settings(data_dir=data_dir, admin_key=ADMIN_KEY, **fields))
    with TestClient(create_app(service), raise_server_exceptions=False) as http:
        yield Api(http, ADMIN_KEY)


def run(*arguments):
    return CliRunner().invoke(command_line, list(map(str, arguments)), catch_exceptions=False)


def observe(tenant, answer_id):
    """What must be the same wherever the store is opened."""
    question = {"business_context": "bakery", "intervention": {"price": {"shift": 1}}}
    fresh = ok(tenant.post(question | {"without": ["the storm"]}))
    return {
        "figures": [fresh["baseline"], fresh["delta"], *fresh["interval"], fresh["model_version"]],
        "anchors": tenant.get("/v1/contexts/bakery/anchors")["items"],
        "answer": tenant.get(f"/v1/counterfactuals/{answer_id}"),
    }


def back_up_a_bakery(data_dir, file):
    """It also wrote each file in `released`, with what it returns beside it as JSON.

    For an `edited` one, a user also muted the storm, and renamed, pinned and weighted the rise.
    """
    with serving(data_dir) as operator:
        owner = bakery.Bakery(operator.new_tenant())
        owner.declare("the storm", bakery.STORM_WEEK)
        seen = observe(owner.api, owner.ask()["id"])
        assert run("backup", file, "--data-dir", data_dir).exit_code == 0
    return seen | {"key": owner.api.key}


def restored(file, data_dir, expected):
    assert run("restore", file, "--data-dir", data_dir).exit_code == 0
    # The audit of a released folder grows old, and must not expire here.
    with serving(data_dir, audit_days=36_500) as operator:
        tenant = Api(operator.http, expected["key"])
        spent = tenant.get("/v1/usage")["spent"]
        seen = observe(tenant, expected["answer"]["id"])
        assert tenant.get("/v1/contexts/bakery")["status"]["rows"] == bakery.WEEKS
    assert spent == 60
    assert seen["answer"] == expected["answer"]
    assert "1 intact, 0 not" in run("audit", "verify", "--data-dir", data_dir).stdout
    return seen


def test_a_backup_of_a_live_server_restores_whole(tmp_path):
    expected = back_up_a_bakery(tmp_path / "live", tmp_path / "backup.zip")
    seen = restored(tmp_path / "backup.zip", tmp_path / "restored", expected)
    assert seen["figures"] == pytest.approx(expected["figures"], rel=1e-6)
    assert seen["anchors"] == expected["anchors"]


@pytest.mark.parametrize("file", RELEASED, ids=lambda file: file.stem)
def test_a_released_data_folder_opens_whole_and_its_first_question_is_answered(file, tmp_path):
    expected = json.loads(file.with_suffix(".json").read_text())
    seen = restored(file, tmp_path, expected)
    baseline, delta, low, high, version = seen["figures"]
    old_baseline, old_delta, old_low, old_high, old_version = expected["figures"]
    assert baseline == pytest.approx(old_baseline, rel=1e-6)
    assert delta == pytest.approx(old_delta, rel=5e-3)
    assert [delta - low, high - delta] == pytest.approx([(old_high - old_low) / 2] * 2, rel=0.2)
    assert version == old_version + 1
    for anchor, earlier in zip(seen["anchors"], expected["anchors"], strict=True):
        assert [anchor[field] for field in KEPT] == [earlier[field] for field in KEPT]
        assert anchor["effect"] == pytest.approx(earlier["effect"], rel=0.02)


def test_a_restore_applies_again_what_was_revoked_and_erased_since(tmp_path):
    live, file = tmp_path / "live", tmp_path / "backup.zip"
    with serving(live) as operator:
        tenant, gone = operator.new_tenant().load(), operator.new_tenant()
        spare = tenant.new_key("admin")
        ok(tenant.call("PUT", "/v1/contexts/other", shop.SPEC))
        event = {"name": "the secret fair", "start": "2024-03-01"}
        event = tenant.finish(tenant.call("POST", "/v1/contexts/shop/anchors", event))
        row = {"price": 5, "ads": 5, "temp": 15, "units": 95}
        for day, region in (("2024-08-28", "west"), ("2024-08-29", "north")):
            ok(
                tenant.call(
                    "POST", "/v1/contexts/shop/stream", row | {"day": day, "region": region}
                )
            )
        run("backup", file, "--data-dir", live)
        ok(tenant.call("DELETE", f"/v1/keys/{tenant.get('/v1/keys')['items'][-1]['id']}"))
        newer = tenant.new_key("admin")
        ok(tenant.call("DELETE", "/v1/contexts/other"))
        ok(tenant.call("DELETE", f"/v1/contexts/shop/anchors/{event['id']}"))
        ok(tenant.call("POST", "/v1/contexts/shop/erasures", {"where": {"region": "west"}}))
        unmatched = {"where": {"region": "east"}}
        rows = pl.read_csv(shop.table()).filter(pl.col("region").is_in(["north", "south"]))
        tenant.finish(tenant.upload(rows.write_csv().encode()))
        assert ok(tenant.call("POST", "/v1/contexts/shop/erasures", unmatched))["rows"] == 0
        ok(operator.call("DELETE", f"/v1/tenants/{gone.tenant_id}"))
    for _ in range(2):  # The second has only what the first kept.
        told = run("restore", file, "--data-dir", live, "--replace").stdout
        assert ("1 revocations" in told, "cannot be known" in told) == (True, False)
    with serving(live) as operator:
        for key in (spare.key, gone.key):
            refused(Api(operator.http, key).call("GET", "/v1/usage"), 401)
        (context,) = Api(operator.http, newer.key).get("/v1/contexts")["items"]
        assert context["status"]["rows"] == shop.ROWS // 2 + 1
    assert places_holding(Settings(data_dir=live), "west", "the secret fair") == []
    assert "1 intact, 0 not" in run("audit", "verify", "--data-dir", live).stdout
    assert "cannot be known" in run("restore", file, "--data-dir", tmp_path / "new").stdout


def test_a_folder_that_exists_is_closed_to_others_and_ignored_by_git(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "objects").mkdir(0o755)
    (tmp_path / ".gitignore").write_text("*.log")
    Settings(data_dir=tmp_path).prepared()
    closed = [tmp_path, *(tmp_path / name for name in ("objects", "master.key", "admin.key"))]
    assert [path.stat().st_mode & 0o077 for path in closed] == [0] * 4
    ignored = (tmp_path / ".gitignore").read_text().splitlines()
    assert {"*.log", "/master.key*", "/objects", "/cfaas.sqlite*"} <= set(ignored)


def model_files(data_dir):
    return sorted(data_dir.glob("objects/*/*/model-*"))


def zeroed(data):
    start = len(data) - len(data[len(data) // 2 :].lstrip(b"\0"))  # Past any padding.
    return data[:start] + bytes(4096) + data[start + 4096 :]


@pytest.mark.parametrize("damage", [zeroed, lambda data: data[:-1000]], ids=["zeroed", "cut"])
def test_a_damaged_model_is_fitted_again_while_the_question_waits(damage, tmp_path):
    with serving(tmp_path) as operator:
        tenant = operator.new_tenant().load()
        before = tenant.ask()
    (file,) = model_files(tmp_path)
    file.write_bytes(damage(file.read_bytes()))
    with serving(tmp_path) as operator:
        after = Api(operator.http, tenant.key).ask()
    assert after["delta"] == pytest.approx(before["delta"])
    assert after["model_version"] == before["model_version"] + 1


def test_a_slow_refit_is_a_503_and_a_failed_one_names_its_cause(tmp_path, monkeypatch):
    with serving(tmp_path) as operator:
        tenant = operator.new_tenant().load()
    model_files(tmp_path)[0].write_bytes(b"")
    may_end = threading.Event()

    def failing(*_, **__):
        may_end.wait(30)
        raise InvalidInput("Too few rows.")

    monkeypatch.setattr("cfaas.engine.fit_model", failing)
    monkeypatch.setattr(refitting, "WAIT_SECONDS", 0)
    with serving(tmp_path) as operator:
        tenant = Api(operator.http, tenant.key)
        job = refused(reply := tenant.post(shop.question()), 503, "overloaded")["job"]
        may_end.set()
        assert reply.headers["Retry-After"]
        assert tenant.wait(job)["state"] == "failed"
        assert "Too few rows" in refused(tenant.post(shop.question()), 409, "no_model")["detail"]
        assert tenant.get("/v1/contexts/shop")["job"] is None


def test_a_model_is_kept_if_its_table_is_missing_too(tmp_path):
    with serving(tmp_path) as operator:
        tenant = operator.new_tenant().load()
    (folder,) = tmp_path.glob("objects/*/*")
    folder.rename(tmp_path / "elsewhere")
    with serving(tmp_path) as operator:
        tenant = Api(operator.http, tenant.key)
        refused(tenant.post(shop.question()), 503, "store_unavailable")
        (tmp_path / "elsewhere").rename(folder)
        assert tenant.ask()["model_version"] == 1


def test_after_an_upgrade_every_model_is_fitted_again_unasked(tmp_path, monkeypatch):
    names = ["north", "south", "east"]
    with monkeypatch.context() as earlier, serving(tmp_path) as operator:
        earlier.setattr("cfaas.engine.MODEL_FORMAT", 1)
        tenant = operator.new_tenant()
        for name in names:
            tenant.load(name)
    monkeypatch.setattr(refitting, "MOST_QUEUED", 1)
    with serving(tmp_path) as operator:
        tenant = Api(operator.http, tenant.key)

        def versions():
            return [each["status"]["model_version"] for each in tenant.get("/v1/contexts")["items"]]

        eventually(lambda: versions() == [2] * len(names), seconds=60, pause=0.2)


def test_a_full_disk_is_a_503_and_service_returns(tmp_path, monkeypatch):
    with serving(tmp_path) as operator:
        tenant = operator.new_tenant().load()

        def full(*_):
            raise OSError(28, "No space left on device")

        with monkeypatch.context() as disk:
            disk.setattr("os.fsync", full)
            refused(tenant.upload(shop.table(300)), 503, "store_unavailable")
        assert tenant.ask()["rows"] == shop.ROWS
        tenant.finish(tenant.upload(shop.table(300)))
        assert tenant.ask()["rows"] == 300


def test_a_lost_database_is_a_503_and_service_returns(tmp_path, postgres, real_stores):
    with serving(tmp_path, **real_stores) as operator:
        tenant = operator.new_tenant(refill_per_second=0).load()
        before = tenant.ask()
        postgres.stop()
        try:
            refused(tenant.post(shop.question()), 503, "store_unavailable")
            assert operator.http.get("/readyz").json()["code"] == "store_unavailable"
        finally:
            postgres.start()
        after = eventually(lambda: (reply := tenant.post(shop.question())).is_success and ok(reply))
        assert after["delta"] == before["delta"]
        assert after["credits"]["remaining"] == before["credits"]["remaining"] - 20


def test_a_key_revoked_during_a_restore_stays_revoked(tmp_path, monkeypatch):
    live, file, install = tmp_path / "live", tmp_path / "backup.zip", backup.install
    with serving(live) as operator:
        tenant = operator.new_tenant()
        leaked = tenant.new_key("viewer")
        to_revoke = [tenant.get("/v1/keys")["items"][-1]["id"]]
        run("backup", file, "--data-dir", live)

        def revoke_and_install(*arguments):
            while to_revoke:
                ok(tenant.call("DELETE", f"/v1/keys/{to_revoke.pop()}"))
            install(*arguments)

        monkeypatch.setattr(backup, "install", revoke_and_install)
        assert "1 revocations" in run("restore", file, "--data-dir", live, "--replace").stdout
        refused(leaked.call("GET", "/v1/usage"), 401)
