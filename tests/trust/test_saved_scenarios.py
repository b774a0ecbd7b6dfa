"""Saved scenarios under erasure, a stricter privacy rule, and a restore."""

import sqlite3
from contextlib import closing

import pytest

from cfaas.runtime.storage import sqlite_file
from cfaas.settings import Settings
from cfaas_tenants import Definition, NewResult, Stale
from tests.services.api.test_scenarios import DEARER, PATH, post, run, save
from tests.support import bakery, shop
from tests.support.api import Api, ok, refused
from tests.support.remains import places_holding
from tests.trust import test_recovery

WEST = {"where": {"region": "west"}}


def erase_the_west(api):
    return api.finish(api.call("POST", "/v1/contexts/shop/erasures", WEST))


def test_an_erasure_takes_every_result_and_all_that_names_the_subject(tenant, service):
    save(tenant, DEARER | WEST)
    save(tenant, {"query": "What if price rose by 1 in the west?"})
    save(tenant, DEARER | {"rows": [{"price": 5, "ads": 1, "temp": 9}]})
    grouped = save(tenant, DEARER | {"group_by": "region"}, name="by region", note="See the West.")
    save(tenant, name="for the west", note="Quarterly Xanthippe review")
    assert "file" not in str(places_holding(service.settings, "Xanthippe"))
    erase_the_west(tenant)

    left = tenant.get(PATH)["items"]
    assert [(one["name"], one["note"]) for one in left] == [
        ("by region", None),
        ("[deleted]", "Quarterly Xanthippe review"),
    ]
    assert all(
        (one["pinned"], one["latest"], one["outdated"]) == (None, None, True) for one in left
    )
    assert "west" not in str([left, tenant.get("/v1/contexts/shop/questions")]).lower()
    report = {"business_context": "shop", "scenarios": [grouped["id"]], "format": "xlsx"}
    assert (
        "erased" in refused(tenant.call("POST", "/v1/reports", report), 409, "no_result")["detail"]
    )
    ran = ok(run(tenant, grouped))
    assert (len(ran["pinned"]["result"]["groups"]), ran["notice"]) == (3, None)
    assert service.store.tenant(tenant.tenant_id).audit.verify().erased


def test_an_answer_that_an_erasure_overtakes_is_not_saved(tenant, service):
    store, saved = service.store.tenant(tenant.tenant_id), save(tenant)
    context, late = store.contexts.find("shop"), NewResult(tenant.ask()["id"], b"{}", None, False)
    erase_the_west(tenant)
    with pytest.raises(Stale):
        store.scenarios.refresh(context.id, saved["id"], late, lambda *_: [], pin=True)
    facts = {"kind": "counterfactual", "language": "en", "watch": False, "quota": (9, 10**9)}
    with pytest.raises(Stale):
        store.scenarios.add(context.id, Definition("late", None, {}), late, **facts)


def test_a_scenario_that_is_saved_while_an_erasure_prepares_is_reached(
    tenant, service, monkeypatch
):
    store = service.store.tenant(tenant.tenant_id)
    erase_rows = type(store.contexts).erase_rows

    def after_two_saves(*arguments):
        save(tenant, DEARER | WEST)
        save(tenant, name="kept")
        return erase_rows(*arguments)

    monkeypatch.setattr(type(store.contexts), "erase_rows", after_two_saves)
    erase_the_west(tenant)
    assert [(one["name"], one["latest"]) for one in tenant.get(PATH)["items"]] == [("kept", None)]


def test_a_deleted_anchor_leaves_its_figures_and_not_its_name(operator):
    owner = bakery.Bakery(operator.new_tenant())
    storm = owner.declare("storm Ysolde", bakery.STORM_WEEK)
    scenario = {"name": "No storm Ysolde", "request": {"without": ["storm Ysolde"]}}
    saved = owner.do("POST", "/scenarios", scenario)
    assert storm["id"] in str(saved)
    owner.do("DELETE", f"/anchors/{storm['id']}")
    (left,) = owner.get("/scenarios")["items"]
    assert not any(its in str(left) for its in ("Ysolde", storm["id"]))
    assert left["pinned"]["result"]["delta"] == saved["pinned"]["result"]["delta"]


def test_a_stricter_privacy_rule_withholds_what_it_would_refuse(tenant):
    small, large = save(tenant, DEARER | {"group_by": "region"}), save(tenant)
    viewer, answer = (
        tenant.new_key("viewer"),
        f"/v1/counterfactuals/{small['pinned']['result']['id']}",
    )
    assert viewer.get(answer)["groups"]
    spec = shop.SPEC | {"privacy": {"subject": "region", "min_group": 2}}
    tenant.finish(tenant.call("PUT", "/v1/contexts/shop", spec))
    for one in tenant.get(PATH)["items"]:
        assert (one["pinned"], one["latest"], "privacy" in one["notice"]) == (None, None, True)
    refused(viewer.call("GET", answer), 403)
    assert tenant.get(answer)["groups"]
    fresh = viewer.ask()
    assert viewer.get(f"/v1/counterfactuals/{fresh['id']}") == fresh
    refused(run(tenant, small), 422, "group_too_small")
    refused(post(tenant, DEARER | WEST), 422, "group_too_small")
    ran = ok(run(tenant, large))
    assert (ran["pinned"], ran["changes"], ran["latest"]["result"]["rows"]) == (None, [], shop.ROWS)
    assert ok(run(tenant, large, pin=True))["notice"] is None


def test_they_come_back_from_a_backup_less_what_was_erased_and_go_with_their_owners(tmp_path):
    live, file = tmp_path / "live", tmp_path / "backup.zip"
    with test_recovery.serving(live) as operator:
        tenant = operator.new_tenant().load()
        saved = [save(tenant), save(tenant, DEARER | WEST)]
        test_recovery.run("backup", file, "--data-dir", live)
        ok(tenant.call("POST", "/v1/contexts/shop/erasures", WEST))

    def rows(folder):
        with closing(sqlite3.connect(sqlite_file(Settings(data_dir=folder)))) as database:
            return database.execute("SELECT id, latest IS NULL FROM scenarios").fetchall()

    test_recovery.run("restore", file, "--data-dir", live, "--replace")
    assert rows(live) == [(saved[0]["id"], True)]
    for owner in ("context", "tenant"):
        test_recovery.run("restore", file, "--data-dir", tmp_path / owner)
        with test_recovery.serving(tmp_path / owner) as operator:
            restored = Api(operator.http, tenant.key)
            assert restored.get(PATH)["items"] == saved
            if owner == "context":
                ok(restored.call("DELETE", "/v1/contexts/shop"))
            else:
                ok(operator.call("DELETE", f"/v1/tenants/{tenant.tenant_id}"))
        assert rows(tmp_path / owner) == []
