import sys
import time
import tracemalloc
from itertools import product

import pytest

from cfaas.engine import searches
from cfaas.usecases import searches as searching
from tests.support import shop
from tests.support.api import eventually, ok, refused

BEST = {"levers": ["price", "ads"], "goal": "max"}
GRID = {"grid": {"price": [4.5, {"scale": 0.9}], "ads": [1, 2, {"shift": 1}]}}
ROUTES = [("explorations", {"goal": "min"}), ("sweeps", GRID), ("optimizations", BEST)]


def post(tenant, route, key=None, **fields):
    headers = {"Idempotency-Key": key} if key else {}
    return tenant.call("POST", f"/v1/{route}", {"business_context": "shop"} | fields, headers)


def cells_per_credit(monkeypatch, cells):
    monkeypatch.setattr(sys.modules["cfaas_budget.quote"], "CELLS_PER_CREDIT", cells)


@pytest.mark.parametrize(("route", "fields"), ROUTES)
def test_a_search_is_quoted_charged_once_stored_and_repeatable(tenant, route, fields):
    quoted = ok(post(tenant, "quotes", **fields))
    assert (quoted["cost"], quoted["dimensions"], quoted["fits"]) == (40, 2, True)
    first = ok(post(tenant, route, "once", **fields))
    assert first["credits"] == {"charged": 40, "remaining": 9960}
    assert first["interpreted"] == quoted["interpreted"]
    assert ok(post(tenant, route, "once", **fields)) == first
    assert tenant.get(f"/v1/counterfactuals/{first['id']}") == first
    again = ok(post(tenant, route, **first["interpreted"]))
    assert again["credits"]["remaining"] == 9920
    assert all(again.get(part) == first.get(part) for part in ("scenarios", "settings", "answer"))


def test_a_sweep_in_parts_is_the_same_sweep(tenant, service, monkeypatch):
    whole, parts, run = ok(post(tenant, "sweeps", **GRID)), [], service.workers.run
    monkeypatch.setattr(service, "settings", service.settings.model_copy(update={"estimators": 2}))
    monkeypatch.setattr(searching, "PART_CELLS", 1)
    monkeypatch.setattr(
        service.workers, "run", lambda *task: parts.append(task[1].places) or run(*task)
    )
    joined = ok(post(tenant, "sweeps", **GRID))
    assert parts == [range(1), range(1, 3), range(3, 4), range(4, 6)]
    assert joined["scenarios"] == whole["scenarios"]
    assert joined["credits"]["charged"] == whole["credits"]["charged"]


def test_an_exploration_ranks_each_lever_at_three_levels_and_moves_no_condition(tenant):
    found = ok(post(tenant, "explorations"))["scenarios"]
    assert {(s["lever"], s["level"]) for s in found} == set(
        product(["price", "ads"], ["low", "current", "high"])
    )
    deltas = [s["delta"] for s in found]
    assert deltas == sorted(deltas, reverse=True)
    (low,) = (s for s in found if (s["lever"], s["level"]) == ("price", "low"))
    assert low["value"] == pytest.approx(3 + 0.2 * 6, abs=0.3)
    assert ok(tenant.post(low["interpreted"]))["delta"] == pytest.approx(low["delta"])
    refused(post(tenant, "explorations", levers=["temp"]), 422, "not_a_lever")


@pytest.mark.parametrize("plan", [{"question_credits": 39}, {"max_scenarios": 5}])
def test_an_exploration_stops_where_the_plan_does(operator, tenant, plan):
    operator.change_plan(tenant, **plan)
    found = ok(post(tenant, "explorations", levers=["ads", "price"]))
    assert (found["skipped"], found["credits"]["charged"]) == (["price"], 20)
    assert {scenario["lever"] for scenario in found["scenarios"]} == {"ads"}


def test_at_its_own_deadline_a_search_gives_what_it_has(tenant):
    explored = ok(post(tenant, "explorations", deadline_ms=0.001, **BEST))
    assert (explored["skipped"], explored["credits"]["charged"]) == (["ads"], 20)
    assert ok(post(tenant, "optimizations", deadline_ms=0.001, **BEST))["status"] == "not_converged"


def test_a_sweep_answers_each_combination_in_order_as_a_question_would(tenant):
    found = ok(post(tenant, "sweeps", **GRID))["scenarios"]
    for scenario, (price, ads) in zip(found, product(*GRID["grid"].values()), strict=True):
        alone = tenant.ask(intervention={"price": price, "ads": ads})
        assert scenario["interpreted"] == alone["interpreted"]
        assert scenario["delta"] == pytest.approx(alone["delta"], rel=0.01)
        assert scenario["interval"] == pytest.approx(alone["interval"], rel=0.01)


def test_a_search_takes_its_rows_from_plain_language(tenant):
    found = ok(post(tenant, "sweeps", query="units in the north region", **GRID))
    assert {scenario["rows"] for scenario in found["scenarios"]} == {shop.ROWS // 4}


@pytest.mark.parametrize(
    ("route", "fields", "code"),
    [
        ("sweeps", {"grid": {"price": [4, 0.5]}}, "constraint_violated"),
        ("sweeps", {"grid": {"price": [4, 21]}}, "constraint_violated"),
        ("sweeps", {"grid": {"temp": [4]}}, "not_a_lever"),
        ("sweeps", {"grid": {"price": []}}, "invalid_input"),
        ("sweeps", {"grid": {"price": [4]}, "intervention": {"price": 5}}, "invalid_input"),
        ("optimizations", {"levers": ["prise"], "goal": "max"}, "unknown_variable"),
        ("optimizations", BEST | {"constraints": ["sum(ads) <="]}, "invalid_formula"),
        ("optimizations", {"levers": ["price"]}, "invalid_input"),
    ],
)
def test_a_bad_search_is_refused_and_costs_nothing(tenant, route, fields, code):
    refused(post(tenant, route, **fields), 422, code)
    assert tenant.get("/v1/usage")["spent"] == 0


def test_millions_of_scenarios_are_refused_from_counts_with_a_grid_that_fits(tenant, monkeypatch):
    count = 9_000
    grid = {"price": [2 + n / 1000 for n in range(count)], "ads": list(range(count))}
    with monkeypatch.context() as patch:
        patch.delattr(searches, "sweep")
        tracemalloc.start()
        problem = refused(post(tenant, "sweeps", grid=grid), 422, "over_budget")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert problem["cost"] == 40 + count**2 * shop.ROWS // 10**6
    assert peak < 20 * 2**20  # The request itself takes a few.
    assert not ok(post(tenant, "quotes", grid=grid))["fits"]
    found = ok(post(tenant, "sweeps", **problem["narrower"]))
    assert 900 < len(found["scenarios"]) <= 1000
    assert found["credits"] == {"charged": 40, "remaining": 9960}


@pytest.mark.parametrize(("route", "fields"), ROUTES)
@pytest.mark.parametrize("plan", [{"question_credits": 21}, {"question_credits": 45}])
def test_a_narrower_search_really_fits(operator, tenant, monkeypatch, route, fields, plan):
    cells_per_credit(monkeypatch, 20 if route != "optimizations" else 200)
    operator.change_plan(tenant, **plan)
    scoped = fields | {"window": {"start": "2024-01-05"}}
    problem = refused(post(tenant, route, **scoped), 422, "over_budget")
    found = ok(post(tenant, route, **problem["narrower"]))
    assert found["credits"]["charged"] <= plan["question_credits"] < problem["cost"]


def test_an_unscoped_search_falls_back_on_the_safe_scope_and_says_so(tenant, monkeypatch):
    cells_per_credit(monkeypatch, 10)
    found = ok(post(tenant, "sweeps", **GRID))
    assert found["credits"]["charged"] == 40 + 6 * 60 // 10
    for part in (found, found["scenarios"][0]):
        assert part["interpreted"]["where"] == {"region": "north"}
        assert "scope_narrowed" in [warning["code"] for warning in part["warnings"]]
    assert "safe scope" in found["scenarios"][0]["summary"]


def test_an_optimization_pays_for_the_steps_that_it_took(tenant, monkeypatch):
    cells_per_credit(monkeypatch, 4000)
    quoted, found = (ok(post(tenant, route, **BEST)) for route in ("quotes", "optimizations"))
    assert found["credits"]["charged"] == 40 + found["steps"] * shop.ROWS // 4000 < quoted["cost"]


def test_an_empty_bucket_starts_no_search(operator, tenant, monkeypatch):
    operator.change_plan(tenant, credits=39)
    monkeypatch.delattr(searches, "sweep")
    refused(post(tenant, "sweeps", **GRID), 429, "credits_exhausted")


def test_a_search_past_its_limit_stops_and_costs_nothing(tenant, service, monkeypatch):
    stopped = []

    def endless(grid, should_stop, places):
        while not should_stop():
            time.sleep(0.005)
        stopped.append(True)
        raise TimeoutError

    monkeypatch.setattr(searches, "sweep", endless)
    monkeypatch.setattr(searching, "SEARCH_SECONDS", 0.3)
    refused(post(tenant, "sweeps", **GRID), 422, "search_too_slow")
    assert eventually(lambda: stopped)
    assert (tenant.get("/v1/usage")["spent"], service.searches.held) == (0, 0)
