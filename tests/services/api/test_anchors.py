"""Memory over HTTP, with the real engine."""

import polars as pl
import pytest
from pytest import approx

from cfaas.engine import load_model
from cfaas.engine.fit.events.detection import Detector
from cfaas.memory.admission import MemoryEventSource
from cfaas.runtime.memory_store import event_source_for
from cfaas.schemas.spec import Spec
from cfaas_compute.gate import tune
from tests.support.api import ok, refused
from tests.support.bakery import (
    PATH,
    PRICE,
    RISE,
    RISE_WEEK,
    SPEC,
    STORM,
    STORM_WEEK,
    WEEKS,
    Bakery,
    csv,
    frame,
    week,
)
from tests.support.remains import places_holding


@pytest.fixture
def bakery(operator):
    return Bakery(operator.new_tenant())


def test_a_fit_detects_events_and_answers_cite_them(bakery):
    storm, rise = bakery.at(STORM_WEEK), bakery.at(RISE_WEEK)
    assert (storm["origin"], storm["shape"], rise["shape"]) == ("detected", "spike", "shift")
    assert (storm["effect"], rise["effect"]) == approx((STORM, RISE), abs=6)

    cited = {anchor["id"]: anchor for anchor in bakery.ask(aggregate="sum")["anchors"]}
    assert cited[storm["id"]]["contribution"] == approx(STORM, abs=6)
    assert "detected" in cited[storm["id"]]["why"]
    assert bakery.cited(horizon=4) == [rise["id"]]
    assert bakery.cited(window={"end": week(STORM_WEEK - 1)}) == []


def test_a_declared_anchor_supersedes_a_detected_one_and_can_be_taken_out(bakery):
    detected = bakery.at(STORM_WEEK)
    storm = bakery.declare("storm Eunice", STORM_WEEK, type="storm", shape="spike")
    assert bakery.get(f"/anchors/{detected['id']}")["superseded_by"] == storm["id"]
    assert storm["effect"] == approx(STORM, abs=6)

    by_name = bakery.ask(without=["storm Eunice"], aggregate="sum", output_format="full")
    assert by_name["delta"] == approx(-STORM, abs=6)
    assert by_name["verdict"] == "increase"
    assert by_name["anchors"][0]["id"] == storm["id"]
    assert len(by_name["anchors"][0]["slots"]) == 3
    for question in (
        {"without": [storm["id"]], "method": "exact"},
        {"query": "What if there had been no storm?"},
        {"query": "如果没有 storm Eunice 会怎样"},
    ):
        assert bakery.ask(aggregate="sum", **question)["delta"] == approx(
            by_name["delta"], rel=0.01
        )
    assert ok(bakery.api.post(by_name["interpreted"]))["delta"] == by_name["delta"]
    assert "no storm Eunice" in bakery.ask(without=[storm["id"]])["understood"]
    problem = refused(bakery.post(without=["storm Eunise"]), 422, "unknown_anchor")
    assert "storm Eunice" in problem["detail"]


def test_mute_weight_and_ignore_change_the_next_forecast_without_a_refit(bakery):
    fair = bakery.declare("spring fair", STORM_WEEK, type="fair")
    coming = bakery.declare("next fair", WEEKS + 1, type="fair")
    assert coming["effects"]["sales"]["basis"] == "type"
    first = bakery.ask(horizon=2, aggregate="sum")
    ignored = bakery.ask(horizon=2, aggregate="sum", ignore=["next fair"])
    term = first["baseline"] - ignored["baseline"]
    assert term == approx(fair["effect"], rel=0.1)
    assert coming["id"] not in [anchor["id"] for anchor in ignored["anchors"]]
    assert bakery.ask(horizon=2, aggregate="sum")["baseline"] == first["baseline"]

    assert bakery.patch(coming, weight=0.5)["job"] is None
    halved = bakery.ask(horizon=2, aggregate="sum")
    (citation,) = [anchor for anchor in halved["anchors"] if anchor["id"] == coming["id"]]
    assert halved["baseline"] - ignored["baseline"] == approx(term / 2, rel=0.01)
    assert citation["contribution"] == approx(term / 2, rel=0.01)
    assert halved["model_version"] == first["model_version"]
    assert halved["memory_version"] > first["memory_version"]

    muting = ok(bakery.send("PATCH", f"/anchors/{coming['id']}", {"muted": True}))
    muted = bakery.ask(horizon=2, aggregate="sum")
    assert muted["baseline"] == approx(ignored["baseline"])
    assert coming["id"] not in [anchor["id"] for anchor in muted["anchors"]]
    bakery.api.wait(muting["job"])

    (lesson,) = [one for one in bakery.get("/digest")["lessons"] if one["type"] == "fair"]
    assert (lesson["episodes"], lesson["usable"]) == ([fair["id"]], True)


def test_the_same_question_gives_the_same_anchors_and_weights_and_changes_nothing(bakery):
    listed = bakery.anchors()
    answers = [bakery.ask() for _ in range(100)]
    assert len(answers[0]["anchors"]) >= 2
    assert all(answer["anchors"] == answers[0]["anchors"] for answer in answers)
    assert len({answer["memory_version"] for answer in answers}) == 1
    assert bakery.anchors() == listed


def test_what_people_said_survives_a_refit_and_history_keeps_every_version(bakery):
    storm, before = bakery.at(STORM_WEEK), bakery.anchors()
    moment = max(anchor["recorded_at"] for anchor in before)
    said = {"name": "oven fire", "note": "<b>both</b> ovens", "pinned": True}
    bakery.patch(storm, **said, why="I was there.")
    bakery.append(frame(WEEKS + 4).tail(4))
    assert said.items() <= bakery.at(STORM_WEEK).items()
    assert bakery.at(STORM_WEEK)["id"] == storm["id"]
    assert bakery.anchors(as_of=moment) == before

    path = f"/anchors/{storm['id']}"
    first, second = bakery.get(f"{path}/history")["items"]
    assert (first["by"], second["why"], second["replaced_at"]) == ("fit", "I was there.", None)
    assert second["by"].startswith("key_")
    assert first["replaced_at"] == second["recorded_at"]

    tag = {"If-Match": bakery.send("GET", path).headers["ETag"]}
    restored = bakery.api.finish(
        bakery.send("POST", f"{path}/rollback", {"version": 1}, headers=tag)
    )
    assert (restored["name"], restored["pinned"], restored["version"]) == (storm["name"], False, 3)
    refused(bakery.send("PATCH", path, {"muted": True}, headers=tag), 412)
    refused(bakery.send("POST", f"{path}/rollback", {"version": 9}), 422)


def test_feedback_moves_the_ranking_at_once_and_a_pin_outranks_it(bakery):
    answers = [bakery.ask() for _ in range(6)]
    first, second = answers[0]["anchors"][:2]
    for answer in answers:
        vote = {"answer": answer["id"], "useful": False}
        assert bakery.do("POST", f"/anchors/{first['id']}/feedback", vote)["job"] is None
    assert bakery.cited()[0] == second["id"]
    assert bakery.get("/health")["memory"]["indicators"]["utility"]["status"] == "red"
    bakery.patch(first, pinned=True)
    assert bakery.cited()[0] == first["id"]

    elsewhere = {"answer": bakery.ask(window={"end": week(3)})["id"], "useful": True}
    refused(bakery.send("POST", f"/anchors/{first['id']}/feedback", elsewhere), 422)


def test_the_plan_caps_citations_and_never_a_figure(bakery, operator):
    bakery.declare("new oven", STORM_WEEK + 5, shape="shift")
    whole = bakery.ask(horizon=4)
    assert len(whole["anchors"]) == 2
    operator.change_plan(bakery.api, max_anchors=1)
    assert len(bakery.cited(horizon=4)) == 1
    assert bakery.ask(horizon=4)["baseline"] == whole["baseline"]


def test_a_deleted_anchor_leaves_every_store_and_is_not_detected_again(bakery, service):
    storm = bakery.at(STORM_WEEK)
    bakery.patch(storm, name="Quillfeather's walkout", note="He took the Zanzibar starter.")
    citing, other = bakery.ask(), bakery.ask(horizon=1)
    assert storm["id"] in [anchor["id"] for anchor in citing["anchors"]]
    assert places_holding(service.settings, "Quillfeather", "Zanzibar")

    reply = bakery.send("DELETE", f"/anchors/{storm['id']}")
    assert reply.status_code == 202
    assert storm["id"] not in bakery.cited()
    bakery.api.finish(reply)
    refused(bakery.send("GET", f"/anchors/{storm['id']}/history"), 404)
    refused(bakery.post(without=[storm["id"]]), 422, "unknown_anchor")
    assert week(STORM_WEEK) not in [anchor["start"] for anchor in bakery.anchors()]
    assert storm["id"] not in str(bakery.anchors(as_of=storm["recorded_at"]))
    assert bakery.api.get(f"/v1/counterfactuals/{other['id']}") == other

    kept = bakery.api.call("GET", f"/v1/counterfactuals/{citing['id']}").text
    trail = bakery.api.call("GET", "/v1/audit", limit=1000).text
    assert not [text for text in ("Quillfeather", "Zanzibar") if text in kept + trail]
    assert places_holding(service.settings, "Quillfeather", "Zanzibar") == []
    assert storm["id"] not in kept
    store = service.identify(bakery.api.key).store
    model = store.contexts.model(store.contexts.find("bakery"))
    fitted = load_model(store.contexts.read(model))
    assert [one.event.start for one in fitted.events] == [a["start"] for a in bakery.anchors()]
    assert len(fitted.fitted_events.terms) == len(bakery.anchors())


def test_a_changed_unit_warns_of_drift_until_it_is_declared_and_anchors_are_rebuilt(bakery):
    storm = bakery.at(STORM_WEEK)
    in_grams = frame(WEEKS + 4).with_columns(pl.col("sales") * 800)
    (warning,) = bakery.api.finish(
        bakery.api.upload(csv(in_grams.tail(4)), "bakery", "POST", accept_drift=True)
    )["warnings"]
    assert (warning["code"], "'sales'" in warning["detail"]) == ("drift", True)
    assert warning in bakery.ask()["warnings"]
    assert [one["field"] for one in bakery.get("/health")["memory"]["drift"]] == ["sales"]

    variables = SPEC["variables"] | {"sales": {"role": "outcome", "unit": "g"}}
    bakery.do("PUT", "", SPEC | {"variables": variables})
    assert bakery.api.finish(bakery.api.upload(csv(in_grams), "bakery"))["warnings"] == []
    versions = bakery.get(f"/anchors/{storm['id']}/history")["items"]
    assert "stale" in [version["state"] for version in versions]
    rebuilt = bakery.at(STORM_WEEK)
    assert (rebuilt["id"], rebuilt["effect"]) == (storm["id"], approx(800 * STORM, rel=0.1))
    assert rebuilt["schema_hash"] != storm["schema_hash"]
    assert "drift" not in [warning["code"] for warning in bakery.ask()["warnings"]]


def test_a_rule_applies_to_the_next_answer(bakery):
    rise = bakery.at(RISE_WEEK)
    reply = bakery.send("PUT", "", SPEC | {"memory": {"rules": [{"shape": "spike", "drop": True}]}})
    assert bakery.cited() == [rise["id"]]
    bakery.api.finish(reply)
    assert [anchor["id"] for anchor in bakery.anchors(state="active")] == [rise["id"]]


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"start": "soon"}, "/start"),
        ({"start": 7}, "/start"),
        ({"end": week(2)}, "/end"),
        ({"outcome": "price"}, "/outcome"),
        ({"where": {"shop": "A"}}, "/where/shop"),
        ({"where": {"price": 3}}, "/where/price"),
        ({"shape": "wave"}, "/shape"),
        ({"weight": -1}, "/weight"),
        ({"state": "archived"}, "/state"),
    ],
)
def test_a_bad_declaration_is_refused_at_its_field(bakery, fields, pointer):
    reply = bakery.send("POST", "/anchors", {"name": "x", "start": week(5), **fields})
    assert refused(reply, 422)["errors"][0]["pointer"] == pointer
    assert bakery.anchors(origin="declared") == []


def test_only_editors_of_the_tenant_change_anchors(bakery, operator):
    path = f"{PATH}/anchors/{bakery.at(STORM_WEEK)['id']}"
    viewer, stranger = bakery.api.new_key("viewer"), operator.new_tenant()
    assert viewer.get(path)["origin"] == "detected"
    for method, body in (("PATCH", {"muted": True}), ("DELETE", None)):
        refused(viewer.call(method, path, body), 403)
        refused(stranger.call(method, path, body), 404)


def faint(event):
    seen = event.detection
    less = seen.model_copy(update={"effect": seen.effect / 2.5, "sigmas": seen.sigmas / 2.5})
    return event.model_copy(update={"detection": less})


@pytest.mark.parametrize("blur", [lambda event: None, faint], ids=["unseen", "faint"])
def test_a_reversal_stands_when_detection_loses_sight_of_it(operator, monkeypatch, blur):
    ended = pl.col("sales") - RISE * (pl.int_range(pl.len()) >= WEEKS)
    rows = frame(WEEKS + 30).with_columns(sales=ended)
    bakery = Bakery(operator.new_tenant(), rows=rows.head(-1))
    assert bakery.at(RISE_WEEK)["reversed_on"] == week(WEEKS)

    def blurred(detector, histories, detect=Detector.detect):
        seen = detect(detector, histories)
        return list(filter(None, (blur(one) if one.start == week(WEEKS) else one for one in seen)))

    monkeypatch.setattr(Detector, "detect", blurred)
    bakery.append(rows.tail(1))
    assert bakery.at(RISE_WEEK)["reversed_on"] == week(WEEKS)
    assert bakery.cited(horizon=4) == []


@pytest.mark.parametrize("off", [0, 1])
def test_a_shift_declared_on_the_end_of_another_takes_the_step_and_is_doubted(operator, off):
    ended = pl.col("sales") - RISE * (pl.int_range(pl.len()) >= WEEKS)
    bakery = Bakery(operator.new_tenant(), rows=frame(WEEKS + 30).with_columns(sales=ended))
    rival = bakery.declare("rival", WEEKS + off, shape="shift")
    undone = bakery.ask(without=["rival"], window={"start": week(WEEKS)})
    assert undone["delta"] == approx(RISE, 0.15)
    (doubt,) = bakery.get("/digest")["in_doubt"]
    assert doubt["id"] == bakery.at(RISE_WEEK)["id"]
    assert "'rival' takes it back" in doubt["detail"]
    bakery.patch(rival, pinned=True)
    assert bakery.get("/digest")["in_doubt"] == []


def test_a_shift_declared_a_step_late_keeps_its_whole_effect(operator):
    cut = pl.col("sales") - 1.7 * RISE * (pl.int_range(pl.len()) >= WEEKS)
    bakery = Bakery(operator.new_tenant(), rows=frame(WEEKS + 30).head(WEEKS))
    rival = bakery.declare("rival", WEEKS + 1, shape="shift")
    bakery.append(frame(WEEKS + 30).with_columns(sales=cut).tail(30))
    assert bakery.at(RISE_WEEK)["reversed_on"] is None
    assert bakery.get(f"/anchors/{rival['id']}")["effect"] == approx(-1.7 * RISE, 0.1)


def test_a_full_memory_archives_a_shift_that_the_data_refute_but_not_one_in_force(operator):
    bakery = Bakery(operator.new_tenant(), SPEC | {"memory": {"capacity": 1}})
    assert bakery.declare("rumour", 12, shape="shift")["state"] == "archived"
    assert [anchor["start"] for anchor in bakery.anchors(state="active")] == [week(RISE_WEEK)]


def test_a_full_memory_keeps_a_recent_glitch_before_a_larger_old_one(operator):
    glitch = STORM / 2 * (pl.int_range(pl.len()) == WEEKS - 5)
    rows = frame().with_columns(sales=pl.col("sales") + glitch)
    spec = SPEC | {"memory": {"capacity": 2, "half_life": 10_000}}
    kept = Bakery(operator.new_tenant(), spec, rows).anchors(state="active")
    assert {anchor["start"] for anchor in kept} == {week(RISE_WEEK), week(WEEKS - 5)}


def test_the_level_of_forecasts_is_not_misled_by_an_archived_shift(operator):
    rows, spec = frame(WEEKS + 16), SPEC | {"memory": {"capacity": 1}}
    rows = rows.with_columns(sales=pl.col("sales") - RISE * (pl.int_range(pl.len()) >= WEEKS))
    bakery = Bakery(operator.new_tenant(), spec, rows.head(-1))
    bakery.declare("to come", WEEKS + 50)
    bakery.append(rows.tail(1))
    assert [anchor["name"] for anchor in bakery.anchors(state="active")] == ["to come"]
    assert bakery.ask(horizon=4, outlook="last")["baseline"] == approx(
        200 + PRICE * rows["price"][-1], abs=2
    )


@pytest.mark.parametrize("change", [("DELETE", None), ("PATCH", {"start": week(WEEKS + 9)})])
def test_a_merged_claim_returns_when_its_repeat_is_deleted_or_moved(bakery, change):
    first, repeat = (bakery.declare("storm", STORM_WEEK, shape="spike") for _ in range(2))
    assert bakery.get(f"/anchors/{first['id']}")["superseded_by"] == repeat["id"]
    bakery.do(change[0], f"/anchors/{repeat['id']}", change[1])
    back = bakery.at(STORM_WEEK)
    assert (back["id"], back["effect"]) == (first["id"], approx(STORM, abs=6))


def test_a_rollback_takes_feedback_back(bakery):
    before = bakery.cited()
    path = f"/anchors/{before[0]}"
    version = bakery.get(path)["version"]
    for _ in range(8):
        bakery.do("POST", f"{path}/feedback", {"answer": bakery.ask()["id"], "useful": False})
    assert bakery.cited() == before[::-1] != before
    bakery.do("POST", f"{path}/rollback", {"version": version})
    assert bakery.cited() == before


def test_a_deleted_shift_does_not_come_back_as_its_own_end(operator):
    ended = pl.col("sales") - RISE * (pl.int_range(pl.len()) >= WEEKS)
    bakery = Bakery(operator.new_tenant(), rows=frame(WEEKS + 30).with_columns(sales=ended))
    bakery.do("DELETE", f"/anchors/{bakery.at(RISE_WEEK)['id']}")
    assert [anchor["start"] for anchor in bakery.anchors(state="active")] == [week(STORM_WEEK)]


def test_dropped_anchors_leave_their_places_to_others(operator):
    glitches = 2 * STORM * pl.int_range(pl.len()).is_in([80, 86, 92])
    rows = frame().with_columns(sales=pl.col("sales") + glitches)
    bakery = Bakery(operator.new_tenant(), rows=rows)
    operator.change_plan(bakery.api, max_anchors=1)
    for number in (80, 86, 92):
        bakery.patch(bakery.at(number), weight=5)
    rise = bakery.at(RISE_WEEK)
    reply = bakery.send("PUT", "", SPEC | {"memory": {"rules": [{"shape": "spike", "drop": True}]}})
    assert bakery.cited() == [rise["id"]]
    bakery.api.finish(reply)


def test_an_anchor_tended_during_a_fit_survives_that_fit(bakery, monkeypatch):
    storm, admit = bakery.at(STORM_WEEK), MemoryEventSource.admit

    def overlook(source, detections, locate):
        ok(bakery.send("PATCH", f"/anchors/{storm['id']}", {"note": "The ovens failed."}))
        return admit(source, [one for one in detections if one.start != storm["start"]], locate)

    monkeypatch.setattr(MemoryEventSource, "admit", overlook)
    bakery.append(frame(WEEKS + 1).tail(1))
    assert bakery.at(STORM_WEEK)["note"] == "The ovens failed."


@pytest.mark.parametrize("off", [-3, 6])
def test_a_false_shift_near_the_end_of_another_is_doubted_and_misleads_no_forecast(operator, off):
    step, size = pl.int_range(pl.len()), 14
    course = (size - RISE) * (step >= RISE_WEEK) - size * (step >= WEEKS)
    glitch = 30 * (step == WEEKS + off - 1)
    rows = frame(WEEKS + 40).with_columns(sales=pl.col("sales") + course + glitch)
    bakery = Bakery(operator.new_tenant(), rows=rows.head(WEEKS - 5))
    bakery.declare("rumour", WEEKS + off, shape="shift")
    bakery.append(rows.tail(45))
    assert bakery.at(RISE_WEEK)["id"] in [one["id"] for one in bakery.get("/digest")["in_doubt"]]
    assert bakery.ask(horizon=4)["baseline"] == approx(200 + PRICE * rows["price"][-1], abs=2)


def test_a_detection_returns_when_the_claim_over_it_is_deleted_or_a_person_says_so(bakery):
    storm = bakery.at(STORM_WEEK)
    claim = bakery.declare("a guess", STORM_WEEK)
    assert bakery.get(f"/anchors/{storm['id']}")["superseded_by"] == claim["id"]
    bakery.do("DELETE", f"/anchors/{claim['id']}")
    back = bakery.at(STORM_WEEK)
    assert (back["id"], back["effect"]) == (storm["id"], approx(STORM, abs=6))

    bakery.declare("another guess", STORM_WEEK)
    rolled = bakery.do("POST", f"/anchors/{storm['id']}/rollback", {"version": back["version"]})
    assert rolled["job"]
    assert bakery.get(f"/anchors/{storm['id']}")["state"] == "active"


def test_a_declaration_leaves_a_named_event_its_loss_and_its_place(bakery):
    storm = bakery.patch(bakery.at(STORM_WEEK), name="outage")
    campaign = bakery.declare("campaign", STORM_WEEK - 4, end=week(STORM_WEEK + 4), shape="spike")
    assert campaign["effect"] == approx(0, abs=3)
    assert bakery.at(STORM_WEEK)["effect"] == approx(STORM, abs=6)
    bakery.do("DELETE", f"/anchors/{campaign['id']}")
    bakery.declare("the same week", STORM_WEEK)
    assert bakery.get(f"/anchors/{storm['id']}")["state"] == "active"


def test_replays_reach_health_and_the_tenants_other_contexts_but_no_other_tenant(operator, service):
    def experience(api):
        api.finish(api.call("PUT", "/v1/contexts/second", SPEC))
        store, spec = service.identify(api.key).store, Spec.model_validate(SPEC)
        table = frame().with_columns(pl.col("week").str.to_date())
        return event_source_for(store, store.contexts.find("second"), spec, table).experience

    ours = Bakery(operator.new_tenant())
    memory = ours.get("/health")["memory"]
    assert memory["indicators"]["forecast_error"]["value"] < 1
    assert memory["mattered"][0]["id"] in [ours.at(one)["id"] for one in (STORM_WEEK, RISE_WEEK)]
    assert (tune(experience(ours.api))[[0, 2]] > 0).all()
    assert not experience(operator.new_tenant()).any()
