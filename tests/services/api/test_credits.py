import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import shop
from tests.support.api import ok, refused

BOTH = {"price": {"shift": 1}, "ads": {"shift": 1}}


@pytest.fixture
def dear_rows(monkeypatch):
    """Ten rows cost a credit, so the shop's table costs what 24 million rows would."""
    monkeypatch.setattr(sys.modules["cfaas_budget.quote"], "CELLS_PER_CREDIT", 10)


def quote(tenant, question):
    return ok(tenant.call("POST", "/v1/quotes", question))


def test_a_quote_is_free_and_is_what_the_question_then_costs(tenant):
    quoted = quote(tenant, shop.question(intervention=BOTH))
    assert (quoted["cost"], quoted["dimensions"], quoted["fits"]) == (40, 2, True)
    reply = tenant.post(quoted["interpreted"])
    assert ok(reply)["credits"] == {"charged": 40, "remaining": 9960}
    assert reply.headers["RateLimit"] == '"credits";r=9960'
    usage = tenant.get("/v1/usage")
    assert (usage["balance"], usage["spent"], usage["answers"]) == (9960, 40, 1)


@pytest.mark.parametrize("method", ["auto", "exact"])
def test_an_empty_bucket_refuses_until_the_plan_changes(operator, tenant, method):
    operator.change_plan(tenant, credits=30)
    tenant.ask()
    reply = tenant.post(shop.question(method=method))
    assert refused(reply, 429, "credits_exhausted")["balance"] == 10
    assert "Retry-After" not in reply.headers

    operator.change_plan(tenant, refill_per_second=0.01)
    reply = tenant.post(shop.question(method=method))
    assert 900 < int(reply.headers["Retry-After"]) <= 1000
    assert reply.headers["RateLimit-Policy"] == '"credits";q=30;w=3000'
    assert reply.headers["RateLimit"] == '"credits";r=10;t=100'

    operator.change_plan(tenant, credits=100)
    assert tenant.ask(method=method)["credits"]["remaining"] == 60


def test_too_many_dimensions_get_a_narrower_question_that_fits(operator, tenant):
    operator.change_plan(tenant, question_credits=30)
    question = shop.question(intervention=BOTH)
    problem = refused(tenant.post(question), 422, "over_budget")
    assert (problem["cost"], list(problem["narrower"]["intervention"])) == (40, ["price"])
    assert quote(tenant, question)["narrower"] == problem["narrower"]
    assert ok(tenant.post(problem["narrower"]))["credits"] == {"charged": 20, "remaining": 9980}

    operator.change_plan(tenant, question_credits=40)
    assert ok(tenant.post(question))["credits"]["charged"] == 40


def test_too_many_rows_get_a_narrower_question_that_fits(operator, tenant, dear_rows):
    operator.change_plan(tenant, question_credits=25)
    problem = refused(tenant.post(shop.question()), 422, "over_budget")
    assert problem["cost"] == 44
    assert 0 < ok(tenant.post(problem["narrower"]))["rows"] < 60


def test_no_narrower_question_is_offered_when_none_could_fit(operator, tenant):
    operator.change_plan(tenant, question_credits=5)
    assert refused(tenant.post(shop.question()), 422, "over_budget")["narrower"] is None


def test_only_an_unscoped_question_falls_back_on_the_safe_scope(operator, tenant, dear_rows):
    operator.change_plan(tenant, question_credits=30)
    answer = tenant.ask()
    assert (answer["rows"], answer["credits"]["charged"]) == (shop.ROWS // 4, 26)
    assert "north" in str(answer["interpreted"]["where"])
    assert "scope_narrowed" in [warning["code"] for warning in answer["warnings"]]
    refused(tenant.post(shop.question(window={"start": "2024-01-05"})), 422, "over_budget")


@pytest.mark.parametrize("method", ["auto", "exact"])
def test_concurrent_retries_get_one_reply_and_one_charge(tenant, method):
    question = shop.question(method=method)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: tenant.post(question, "once"), range(8)))
    assert len({reply.content for reply in replies}) == 1
    assert sum("Idempotent-Replayed" in reply.headers for reply in replies) == 7
    assert tenant.get("/v1/usage")["spent"] == 20


def test_a_retry_gets_its_first_reply_whatever_has_changed(operator, tenant):
    first = ok(tenant.post(shop.question(), "once"))
    operator.change_plan(tenant, credits=0, question_credits=1)
    reordered = dict(reversed(shop.question().items()))
    assert ok(tenant.post(reordered, "once")) == first


def test_a_key_is_bound_to_the_body_of_its_first_answer_but_not_of_a_refusal(tenant):
    refused(tenant.post(shop.question(intervention={"prise": 1}), "once"), 422)
    ok(tenant.post(shop.question(), "once"))
    refused(tenant.post(shop.question(intervention=BOTH), "once"), 422, "idempotency_key_reused")
