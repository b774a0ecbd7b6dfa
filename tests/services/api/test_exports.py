"""The export's route, client method and command."""

import hashlib
import json
import re
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from cfaas.cli import app as command_line
from cfaas.usecases.exports import Exporting
from tests.support import live, shop
from tests.support.api import eventually, ok, refused
from tests.support.device import Device

PATH = "/v1/contexts/shop/export"


def test_an_export_is_charged_and_audited_once(tenant):
    before, retry = tenant.get("/v1/usage"), {"Idempotency-Key": "once"}
    first, again = (tenant.call("GET", PATH, headers=retry, format="onnx") for _ in range(2))
    assert first.headers["content-type"] == "application/zip"
    assert (again.content, again.headers["Idempotent-Replayed"]) == (first.content, "true")
    (entry,) = tenant.get("/v1/audit", kind="export")["items"]
    assert entry["result"]["sha256"] == hashlib.sha256(first.content).hexdigest()
    assert (entry["context"], entry["charged"]) == ("shop", before["plan"]["dimension_credits"])
    assert entry["model_version"] == Device(first.content).manifest["model_version"]
    assert int(entry["trace_id"], 16)
    assert tenant.get("/v1/usage")["balance"] == before["balance"] - entry["charged"]
    assert tenant.ask(method="exact")["delta"] == pytest.approx(shop.PRICE, rel=0.02)


def test_streamed_rows_are_in_the_export_and_a_retry_gives_no_other_file(tenant):
    retry = {"Idempotency-Key": "once"}
    before = Device(ok(tenant.call("GET", PATH, headers=retry))["bytes"]).manifest
    last = pl.read_csv(shop.table(), try_parse_dates=True).tail(1)
    row = last.with_columns(pl.col("day") + timedelta(1))
    lines = {"Content-Type": "application/x-ndjson"}
    ok(tenant.call("POST", "/v1/contexts/shop/stream", live.lines(row), lines))
    eventually(lambda: tenant.get("/v1/contexts/shop")["status"]["answering_data_version"])
    refused(tenant.call("GET", PATH, headers=retry), 409, "idempotency_key_reused")
    after = Device(ok(tenant.call("GET", PATH))["bytes"]).manifest
    assert after["model_version"] == before["model_version"]
    assert (before["data_version"], after["data_version"]) == (0, 1)
    assert after["time"]["fitted_until"] == str(row["day"].item())


def test_a_refusal_costs_nothing(operator):
    tenant = operator.new_tenant(credits=19, refill_per_second=0).load()
    refused(tenant.call("GET", PATH, format="pickle"), 422)
    refused(tenant.new_key("editor").call("GET", PATH), 403)
    refused(tenant.call("GET", PATH), 429, "credits_exhausted")
    assert tenant.get("/v1/usage")["balance"] == 19
    assert not tenant.get("/v1/audit", kind="export")["items"]
    refused(tenant.call("GET", "/v1/contexts/other/export"), 404)
    assert tenant.get("/v1/audit", kind="refusal")["items"][0]["result"]["code"] == "not_found"


def test_a_model_that_is_erased_meanwhile_is_not_handed_out(tenant, monkeypatch):
    build, versions = Exporting.__call__, []

    def erasing_first(task, fitted, should_stop):
        if not versions:
            erasure = {"where": {"region": "west"}}
            tenant.finish(tenant.call("POST", "/v1/contexts/shop/erasures", erasure))
        versions.append(task.version)
        return build(task, fitted, should_stop)

    monkeypatch.setattr(Exporting, "__call__", erasing_first)
    archive = ok(tenant.call("GET", PATH))["bytes"]
    assert Device(archive).manifest["model_version"] == versions[1] > versions[0]


def test_the_command_saves_a_model_that_knows_the_world(signed_in, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = CliRunner().invoke(command_line, ["export", "shop"], catch_exceptions=False)
    assert "cannot reach this file" in run.stdout
    device = Device((tmp_path / "shop.zip").read_bytes())
    assert [one["name"] for one in device.manifest["recorded"]] == [
        "day",
        "ads",
        "price",
        "temp",
        "units",
    ]
    found = device.run(recorded=[[10, 5, 6, 15, np.nan]], changed=[[np.nan, 7]])
    assert found["baseline"].item() == pytest.approx(115 + 6 * shop.PRICE + 5 * shop.ADS, abs=0.5)
    assert found["delta"].item() == pytest.approx(shop.PRICE, rel=0.02)
    run = CliRunner().invoke(command_line, ["export", "shop", "-o", "other.zip", "--json"])
    assert json.loads(run.stdout)["sha256"] == hashlib.sha256(device.graph).hexdigest()


def test_a_server_starts_without_onnx():
    root, heavy = (
        Path(__file__).parents[3],
        r"^(from|import) (onnx|cfaas(\.engine|_compute)\.export)",
    )
    files = [*root.glob("services/**/*.py"), *root.glob("compute/**/*.py")]
    importing = [one for one in files if re.search(heavy, one.read_text(), re.MULTILINE)]
    assert {one.parent.name for one in importing} == {"export"}
