import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from cfaas import engine
from cfaas.schemas.answer import Answer
from cfaas_budget import Lanes
from tests.support import shop
from tests.support.api import eventually, ok, refused


@pytest.mark.parametrize("method", ["jacobian", "exact"])
def test_an_answer_is_right_recorded_and_repeatable(tenant, method):
    answer = tenant.ask(method=method)
    assert Answer.model_validate(answer).method == method
    assert answer["delta"] == pytest.approx(shop.PRICE, rel=0.05)
    assert tenant.get(f"/v1/counterfactuals/{answer['id']}") == answer
    again = ok(tenant.post(answer["interpreted"]))
    assert (again["delta"], again["interval"]) == (answer["delta"], answer["interval"])


@pytest.mark.parametrize(
    ("question", "status", "cause"),
    [
        (shop.question(intervention={"prise": 4}), 422, "'price'"),
        (shop.question(windw={}), 422, "'window'"),
        (shop.question(window={"start": "2031-01-01"}), 422, "rows"),
        (shop.question(intervention={"price": {"shift": 1, "set": 2}}), 422, "exactly one"),
        (shop.question(business_context="shpo"), 404, "'shop'"),
        (b'{"business_context": "shop", "\\ud800": 1}', 422, "unicode"),
        (b"[" * 100_000, 422, "JSON"),
        (b"\xff", 422, "JSON"),
        (b" " * (2**20 + 1), 413, "1 MiB"),
    ],
    ids=range(9),
)
def test_a_bad_question_is_refused_with_its_cause_and_costs_nothing(
    tenant, question, status, cause
):
    assert cause in refused(tenant.post(question), status)["detail"]
    assert tenant.get("/v1/usage")["spent"] == 0


def test_a_fault_of_the_service_costs_nothing_and_shows_no_internals(tenant, monkeypatch):
    monkeypatch.setattr(engine, "approximate", lambda *_: {}["private"])
    assert "private" not in refused(tenant.post(shop.question()), 500, "internal_error")["detail"]
    assert tenant.get("/v1/usage")["spent"] == 0


@pytest.fixture
def endless(monkeypatch):
    """Rollouts that go on until they are told to stop, or `release` is set."""
    release, stopped, roll_out = Event(), Event(), engine.roll_out

    def slow(fitted, plan, should_stop):
        while not release.wait(0.002):
            if should_stop():
                stopped.set()
                raise TimeoutError
        return roll_out(fitted, plan)

    monkeypatch.setattr(engine, "roll_out", slow)
    yield release, stopped
    release.set()


def test_at_the_deadline_the_reply_is_a_direction_and_the_work_stops(tenant, service, endless):
    answer = tenant.ask(method="exact", deadline_ms=100)
    assert (answer["method"], answer["delta"], answer["interval"]) == ("direction", None, None)
    assert endless[1].wait(10)
    assert service.estimates.held == 0


def test_a_late_reply_with_no_sign_is_free(tenant, endless, monkeypatch):
    monkeypatch.setattr("cfaas.usecases.questions.QUICK_CELLS", 0)
    answer = tenant.ask(method="exact", deadline_ms=100)
    assert (answer["verdict"], answer["credits"]["charged"]) == ("cannot_tell", 0)


def test_loading_a_model_does_not_count_against_the_deadline(tenant, service, monkeypatch):
    load = engine.load_model

    def slow_load(data):
        Event().wait(1.2)
        return load(data)

    monkeypatch.setattr(engine, "load_model", slow_load)
    service.workers.models.drop(lambda _: True)
    assert tenant.ask(method="exact", deadline_ms=1000)["method"] == "exact"


def test_a_flood_is_shed_while_others_are_answered(operator, tenant, service, endless, monkeypatch):
    other = operator.new_tenant().load()
    monkeypatch.setattr(service, "estimates", Lanes(running=1, waiting=1, total=8))
    with ThreadPoolExecutor() as pool:
        held = [pool.submit(tenant.ask, method="exact") for _ in range(2)]
        eventually(lambda: service.estimates.held == 2)
        shed = tenant.post(shop.question(method="exact"))
        assert other.ask()["method"] == "jacobian"
        endless[0].set()
    refused(shed, 429, "overloaded")
    assert shed.headers["Retry-After"] == "1"
    assert [answer.result()["method"] for answer in held] == ["exact", "exact"]
    assert tenant.get("/v1/usage")["answers"] == 2


def test_each_stage_has_a_span_in_the_callers_trace_and_none_holds_the_question(tenant):
    tenant.ask()  # Loads the memory.
    exporter, trace_id = InMemorySpanExporter(), "ab" * 16
    trace.set_tracer_provider(TracerProvider())
    trace.get_tracer_provider().add_span_processor(SimpleSpanProcessor(exporter))
    headers = {"traceparent": f"00-{trace_id}-{'cd' * 8}-01"}
    answer = ok(tenant.call("POST", "/v1/counterfactuals", shop.question(), headers))
    tenant.get("/v1/contexts/shop")
    exporter.shutdown()
    spans = exporter.get_finished_spans()
    assert answer["trace_id"] == trace_id
    assert [span.name for span in spans if span.context.trace_id == int(trace_id, 16)] == [
        *("authenticate", "parse", "budget", "estimate", "recall", "audit"),
        "POST /v1/counterfactuals",
    ]
    assert spans[-1].name == "GET /v1/contexts/{name}"
    assert not re.search(f"shop|price|{tenant.key}", "".join(span.to_json() for span in spans))


def test_the_schema_has_no_dangling_reference(app):
    reply = app.get("/openapi.json")
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', reply.text))
    assert {"Question", "Answer", "Problem"} <= named <= set(reply.json()["components"]["schemas"])


def test_an_unknown_route_or_method_is_a_problem_too(app):
    refused(app.get("/v1/nothing"), 404, "not_found")
    refused(app.put("/v1/counterfactuals"), 405, "method_not_allowed")


def test_a_question_in_words_gives_the_figures_of_its_fields(tenant):
    worded = tenant.ask(intervention=None, query="What if price rose by 1?")
    assert "query" not in worded["interpreted"]
    assert worded["delta"] == tenant.ask()["delta"]
    unclear = shop.question(query="What if the zeppelins doubled?")
    refused(tenant.post(unclear), 422, "unclear_query")
