"""Backups, a released data folder, and stores that fail."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest
from starlette.testclient import TestClient
from typer.testing import CliRunner

from cfaas.api import create_app
from cfaas.cli import app as command_line
from cfaas.runtime.service import Service
from cfaas.settings import Settings
from tests.support import bakery, shop
from tests.support.api import ADMIN_KEY, Api, eventually, ok, refused

RELEASED = sorted((Path(__file__).parent / "released").glob("*.zip"))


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
    """It also wrote each file in `released`, with what it returns beside it as JSON."""
    with serving(data_dir) as operator:
        owner = bakery.Bakery(operator.new_tenant())
        owner.declare("the storm", bakery.STORM_WEEK)
        seen = observe(owner.api, owner.ask()["id"])
        assert run("backup", file, "--data-dir", data_dir).exit_code == 0
    return seen | {"key": owner.api.key}


def check_restored(file, data_dir, expected):
    assert run("restore", file, "--data-dir", data_dir).exit_code == 0
    # The audit of a released folder grows old, and must not expire here.
    with serving(data_dir, audit_days=36_500) as operator:
        seen = observe(Api(operator.http, expected["key"]), expected["answer"]["id"])
    assert seen["figures"] == pytest.approx(expected["figures"], rel=1e-6)
    assert seen["answer"] == expected["answer"]
    for anchor, earlier in zip(seen["anchors"], expected["anchors"], strict=True):
        assert anchor.items() >= earlier.items()
    assert "1 intact, 0 not" in run("audit", "verify", "--data-dir", data_dir).stdout


def test_a_backup_of_a_live_server_restores_whole(tmp_path):
    expected = back_up_a_bakery(tmp_path / "live", tmp_path / "backup.zip")
    check_restored(tmp_path / "backup.zip", tmp_path / "restored", expected)


@pytest.mark.parametrize("file", RELEASED, ids=lambda file: file.stem)
def test_a_released_data_folder_opens_with_no_refit(file, tmp_path):
    check_restored(file, tmp_path, json.loads(file.with_suffix(".json").read_text()))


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
