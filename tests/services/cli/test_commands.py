import json

import pytest
from typer.testing import CliRunner

import cfaas
from cfaas.cli import app as command_line
from tests.support import shop
from tests.support.api import ADMIN_KEY


def run(*arguments, **options):
    return CliRunner().invoke(command_line, arguments, catch_exceptions=False, **options)


def printed(*arguments):
    """What a command prints for programs, once it has also printed for people."""
    assert run(*arguments).stdout.strip()
    return json.loads(run(*arguments, "--json").stdout)


def test_from_a_new_tenant_to_an_answer(signed_in, tmp_path, monkeypatch):
    (tmp_path / "admin.key").write_text(f"{ADMIN_KEY}\n")
    (tmp_path / "shop.csv").write_bytes(shop.table())
    (tmp_path / "spec.json").write_text(json.dumps(shop.SPEC))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CFAAS_ADMIN_KEY", raising=False)
    monkeypatch.setenv("CFAAS_KEY", run("tenants", "create", "team", "--data-dir=.").stdout)

    assert "'[red]' is ready" in run("load", "[red]", "shop.csv", "--spec=spec.json").stdout
    answer = printed("ask", "raise price by 1", "--context=[red]")
    assert answer["delta"] == pytest.approx(shop.PRICE, rel=0.02)
    assert printed("quote", "[red]", "raise price by 1")["cost"] == answer["credits"]["charged"]
    assert printed("usage")["answers"] == 2

    (tmp_path / "shown.yaml").write_text(run("contexts", "show", "[red]").stdout)
    started = run("load", "copy", "shop.csv", "--spec=shown.yaml", "--no-wait", "--json")
    assert run("wait", json.loads(started.stdout)["job"]).exit_code == 0
    assert run("contexts", "delete", "copy", input="n\n").exit_code == 1
    assert run("contexts", "delete", "[red]", "--yes").exit_code == 0
    assert [context["name"] for context in printed("contexts", "list")] == ["copy"]


def test_keys_and_plans(signed_in, monkeypatch):
    monkeypatch.setenv("CFAAS_ADMIN_KEY", ADMIN_KEY)
    printed("tenants", "plan", signed_in.tenant_id, '{"question_credits": 7}')
    assert printed("usage")["plan"]["question_credits"] == 7
    assert signed_in.tenant_id in [tenant["id"] for tenant in printed("tenants", "list")]
    key = json.loads(run("keys", "create", "Ana", "--role=editor", "--json").stdout)
    assert key["id"] in run("keys", "list").stdout
    run("keys", "revoke", key["id"])
    assert key["id"] not in [each["id"] for each in printed("keys", "list")]


def test_searches(signed_in):
    assert printed("explore", "shop", "--goal=min")["scenarios"][0]["delta"] < 0
    assert len(printed("sweep", "shop", '{"price": [4, {"scale": 0.9}]}')["scenarios"]) == 2
    best = printed("optimize", "shop", "ads", "--goal=90", "--about=units in March 2024")
    assert (best["status"], best["answer"]["rows"]) == ("optimal", 31)
    assert best["answer"]["intervention"] == pytest.approx(90, abs=0.1)
    (price,) = printed("contributions", "shop", "price")["items"]
    assert price["elasticity"] < 0
    assert "Elasticity" in run("contributions", "shop").stdout
    plan = "optimize", "shop", "ads", "--vary=total", "--budget=1000", "--max-change=0.5"
    assert printed(*plan)["settings"]["ads"] <= 1000
    assert "Marginal" in run(*plan).stdout
    assert "off by" in run("backtest", "shop", "7", "--origins=1").stdout


def test_why_prints_a_waterfall(signed_in):
    march = "why", "shop", "units in March 2024", '--against={"window": {"start": "2024-06-01"}}'
    found = printed(*march)
    assert found["rows"] == 31
    lines = run(*march).stdout
    assert (
        lines.index("Reference") < lines.rindex(found["causes"][0]["name"]) < lines.index("Actual")
    )
    assert "█" in lines


def test_an_anchor_is_declared_muted_and_deleted(signed_in):
    declared = run("anchors", "declare", "shop", "strike", "--start=2024-03-01", "--json")
    anchor = json.loads(declared.stdout)["id"]
    assert printed("anchors", "change", "shop", anchor, "--mute")["muted"]
    assert anchor in run("anchors", "list", "shop").stdout
    run("anchors", "delete", "shop", anchor, "--yes")
    assert anchor not in [each["id"] for each in printed("anchors", "list", "shop")]


@pytest.mark.parametrize("where", [[], ["--spec=a"], ["--context=shop", "--spec=a", "--data=b"]])
def test_ask_needs_one_place_to_ask(where):
    with pytest.raises(cfaas.InvalidInput, match="either"):
        run("ask", "raise price by 1", *where)
