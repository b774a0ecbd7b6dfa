"""Saved scenarios: their runs, their differences, and who may see them."""

import time
from functools import partial

import pytest

from cfaas.errors import Unauthorized
from cfaas.usecases import scenarios
from cfaas.usecases.watching import Watcher
from tests.support import shop
from tests.support.api import ok, refused

PATH = "/v1/contexts/shop/scenarios"
DEARER = {"intervention": {"price": {"shift": 1}}}
CHINESE = {"Accept-Language": "zh"}


def post(api, request=DEARER, headers=None, **fields):
    return api.call("POST", PATH, {"name": "dearer", "request": request, **fields}, headers)


def save(api, request=DEARER, **fields):
    return ok(post(api, request, **fields))


def run(api, scenario, headers=None, **query):
    return api.call("POST", f"{PATH}/{scenario['id']}/run", None, headers, **query)


def spent(api):
    return api.get("/v1/usage")["spent"]


def reverse_the_effect(api):
    api.finish(api.upload(shop.table(price_effect=2), accept_drift=True))


def test_saving_is_an_ordinary_question_whose_result_is_pinned(tenant):
    reply = post(tenant, name="  dearer ", note="For March")
    saved, result = ok(reply), ok(reply)["pinned"]["result"]
    assert (reply.status_code, reply.headers["ETag"]) == (201, saved["etag"])
    assert (saved["name"], saved["note"], saved["kind"]) == (
        "dearer",
        "For March",
        "counterfactual",
    )
    assert (saved["outdated"], saved["changes"], saved["watch"]) == (False, [], False)
    assert saved["latest"] == saved["pinned"]
    assert result["delta"] == pytest.approx(shop.PRICE, rel=0.02)
    assert result == tenant.get(f"/v1/counterfactuals/{result['id']}")
    assert spent(tenant) == result["credits"]["charged"] == 20
    assert ok(tenant.post(saved["request"]))["delta"] == result["delta"]
    assert tenant.get(f"{PATH}/{saved['id']}") == saved


def test_a_refit_outdates_it_and_a_run_says_what_has_changed(tenant):
    saved = save(tenant)
    assert ok(run(tenant, saved))["changes"] == []
    reverse_the_effect(tenant)
    assert tenant.get(f"{PATH}/{saved['id']}")["outdated"]

    ran = ok(run(tenant, saved))
    assert (ran["outdated"], ran["pinned"]) == (False, saved["pinned"])
    assert ran["latest"]["model_version"] == saved["latest"]["model_version"] + 1
    assert ran["changes"][0]["detail"] == "Verdict for units (Result) went from 'Falls' to 'Rises'."
    (delta,) = [one for one in ran["changes"] if one["name"] == "Change for units (Result)"]
    assert [delta["before"], delta["after"]] == pytest.approx([shop.PRICE, 2], rel=0.03)
    assert delta["after_interval"] == ran["latest"]["result"]["interval"]
    chinese = ok(tenant.call("GET", f"{PATH}/{saved['id']}", headers=CHINESE))
    assert (chinese["changes"][0]["before"], chinese["changes"][0]["after"]) == ("下降", "上升")

    pinned = ok(run(tenant, saved, pin=True))
    assert (pinned["pinned"], pinned["changes"]) == (pinned["latest"], [])


def test_another_language_is_no_change(tenant):
    saved = save(tenant, {"intervention": {"price": 15}})
    assert saved["pinned"]["result"]["warnings"]
    assert ok(run(tenant, saved, CHINESE))["changes"] == []


@pytest.mark.parametrize("kind", [None, "optimization"])
def test_a_sentence_is_saved_as_the_kind_that_it_calls_for(tenant, kind):
    saved = save(tenant, {"query": "What price maximizes units?"}, kind=kind)
    assert (saved["kind"], saved["request"]["query"]) == (
        "optimization",
        "What price maximizes units?",
    )
    again = ok(run(tenant, saved))
    assert again["latest"]["result"]["settings"] == saved["pinned"]["result"]["settings"]


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"name": ""}, "/name"),
        ({"name": " \u3000\u200b"}, "/name"),
        ({"kind": "guess"}, "/kind"),
        ({"kind": "sweep"}, "/request/grid"),
        ({"request": DEARER | {"outcome": "nothing"}}, "/request/outcome"),
        ({"request": DEARER | {"business_context": "other"}}, "/request/business_context"),
        ({"request": DEARER | {"cursor": "5_1_1"}}, "/request/cursor"),
    ],
)
def test_what_is_refused_is_neither_charged_nor_saved(tenant, fields, pointer):
    assert refused(post(tenant, **fields), 422)["errors"][0]["pointer"] == pointer
    assert (spent(tenant), tenant.get(PATH)["items"]) == (0, [])


def test_it_is_listed_changed_and_deleted_and_each_change_is_audited(tenant):
    first, second, third = (save(tenant, name=name, note="old") for name in "abc")
    page = tenant.get(PATH, limit=2)
    assert page["items"] == [first, second]
    assert tenant.get(PATH, cursor=page["next_cursor"]) == {"items": [third], "next_cursor": None}

    path, tag = f"{PATH}/{first['id']}", {"If-Match": first["etag"]}
    changed = ok(tenant.call("PATCH", path, {"note": None, "watch": True}, tag))
    assert (changed["name"], changed["note"], changed["watch"]) == ("a", None, True)
    refused(tenant.call("PATCH", path, {"name": "late"}, tag), 412)
    refused(tenant.call("DELETE", path, None, tag), 412)
    for blank in (" ", None):
        refused(tenant.call("PATCH", path, {"name": blank}), 422)
    ok(run(tenant, first))
    ok(run(tenant, first, pin=True))
    ok(tenant.call("DELETE", path))
    refused(tenant.call("GET", path), 404)

    trail = tenant.get("/v1/audit", order="oldest")["items"]
    kinds = [one["kind"] for one in trail if one["kind"].startswith("scenario.")]
    assert kinds[2:] == [
        f"scenario.{its}" for its in ("saved", "changed", "run", "pinned", "deleted")
    ]


def test_a_page_of_large_results_ends_early_and_loses_none(tenant, monkeypatch):
    ids = [save(tenant)["id"] for _ in range(2)]
    monkeypatch.setattr("cfaas_tenants.scenarios.PAGE_BYTES", 100)
    first = tenant.get(PATH)
    pages = [first, tenant.get(PATH, cursor=first["next_cursor"])]
    assert [[one["id"] for one in page["items"]] for page in pages] == [ids[:1], ids[1:]]


def test_a_retry_is_charged_and_saved_once_and_never_brings_an_older_result_back(operator):
    tenant = operator.new_tenant(max_saved_scenarios=1).load()
    saved, again = (post(tenant, headers={"Idempotency-Key": "save"}) for _ in range(2))
    assert (ok(again), again.headers["Idempotent-Replayed"]) == (ok(saved), "true")
    ok(run(tenant, saved.json(), {"Idempotency-Key": "run"}))
    newest = ok(run(tenant, saved.json()))
    assert ok(run(tenant, saved.json(), {"Idempotency-Key": "run"})) == newest
    assert spent(tenant) == 60


@pytest.mark.parametrize("plan", [{"max_saved_scenarios": 1}, {"max_saved_bytes": 100}])
def test_the_quota_refuses_before_the_charge(operator, plan):
    tenant = operator.new_tenant(**plan).load()
    saved = save(tenant)
    refused(post(tenant), 422, "quota_exceeded")
    assert spent(tenant) == 20
    ok(tenant.call("DELETE", f"{PATH}/{saved['id']}"))
    save(tenant)


def test_a_viewer_runs_but_does_not_pin_or_see_single_rows(tenant):
    viewer, plain, effects = tenant.new_key("viewer"), save(tenant), save(tenant, kind="effects")
    ok(run(viewer, plain))
    refused(run(viewer, plain, pin=True), 403)
    assert [one["id"] for one in viewer.get(PATH)["items"]] == [plain["id"]]
    refused(viewer.call("GET", f"{PATH}/{effects['id']}"), 403)
    refused(run(viewer, effects), 403)
    report = {"business_context": "shop", "scenarios": [effects["id"]], "format": "html"}
    refused(viewer.call("POST", "/v1/reports", report), 403)


def test_a_result_outlives_its_record(tenant, service):
    saved = save(tenant)
    service.store.tenant(tenant.tenant_id).audit.expire(time.time() + 1)
    refused(tenant.call("GET", f"/v1/counterfactuals/{saved['pinned']['result']['id']}"), 404)
    assert tenant.get(f"{PATH}/{saved['id']}") == saved


def test_a_watched_scenario_runs_unasked_as_the_key_that_saved_it(tenant, service, app):
    editor = tenant.new_key("editor")
    save(editor)
    saved = ok(post(editor, headers=CHINESE, watch=True))
    store = service.store.tenant(tenant.tenant_id)
    context = store.contexts.find("shop")
    look = partial(app.portal.call, Watcher(service).look_at, store, context.id)
    look()
    assert tenant.get(f"{PATH}/{saved['id']}")["latest"] == saved["latest"]
    reverse_the_effect(tenant)

    look(), look()
    (alert,) = tenant.get("/v1/contexts/shop/alerts")["items"]
    assert (alert["kind"], alert["scenario"]) == ("scenario", saved["id"])
    assert alert["changes"][0]["kind"] == "verdict"
    assert "会上升" in tenant.get(f"{PATH}/{saved['id']}")["latest"]["result"]["summary"]
    assert tenant.get("/v1/audit", kind="counterfactual")["items"][0]["key_id"] == saved["key_id"]
    (watched,) = store.scenarios.watched(context.id)
    rerun = partial(app.portal.call, scenarios.rerun, service, watched)
    rerun()
    assert tenant.get("/v1/contexts/shop/alerts")["items"] == [alert]
    ok(tenant.call("DELETE", f"/v1/keys/{saved['key_id']}"))
    with pytest.raises(Unauthorized):
        rerun()


def test_recent_questions_are_a_keys_own_answers_newest_first(tenant):
    viewer, path = tenant.new_key("viewer"), "/v1/contexts/shop/questions"
    first = viewer.ask()
    tenant.ask()
    refused(viewer.post(shop.question(outcome="nothing")), 422)
    sweep = {"business_context": "shop", "grid": {"price": [4, 5]}}
    ok(viewer.call("POST", "/v1/sweeps", sweep))
    page = viewer.get(path, limit=1)
    assert [(one["kind"], one["request"]) for one in page["items"]] == [("sweep", sweep)]
    (older,) = viewer.get(path, cursor=page["next_cursor"])["items"]
    assert all(older[name] == first[name] for name in ("id", "understood", "summary"))
