"""`/v1/questions`, suggestions, and the operator's language model."""

import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from pydantic import SecretStr

from cfaas.client.questions import result_of
from tests.support import shop
from tests.support.api import ok, refused


def put(tenant, query, route="questions", headers=None, **params):
    body = {"business_context": "shop", "query": query}
    return tenant.call("POST", f"/v1/{route}", body, headers, **params)


@pytest.mark.parametrize(
    ("query", "kind", "route", "figure"),
    [
        ("What if the price were $1 higher?", "counterfactual", "counterfactuals", "delta"),
        ("Why were units so low last Saturday?", "explanation", "explanations", "gap"),
        ("What is the price elasticity?", "contribution", "contributions", "items"),
        ("What price maximizes units?", "optimization", "optimizations", "settings"),
        ("Which regions gain most from a $1 price cut?", "effects", "effects", "items"),
    ],
)
def test_a_sentence_gets_the_reply_of_its_route(tenant, query, kind, route, figure):
    quoted, reply = ok(put(tenant, query, "quotes")), ok(put(tenant, query))
    result = reply["result"]
    direct = ok(tenant.call("POST", f"/v1/{route}", result["interpreted"]))

    assert result_of(**reply).records()
    assert reply["kind"] == quoted["kind"] == kind
    assert result[figure] == direct[figure]
    assert result["understood"] == direct["understood"] == quoted["understood"]
    assert 0 < result["credits"]["charged"] <= quoted["cost"]
    entry = next(e for e in tenant.get("/v1/audit")["items"] if e["answer_id"] == result["id"])
    assert (entry["kind"], entry["query"]) == (kind, query)


def test_words_do_not_get_a_viewer_what_only_an_editor_may_see(tenant):
    refused(put(tenant.new_key("viewer"), "Which regions gain most from a $1 price cut?"), 403)


def test_a_retry_gets_the_first_reply_and_is_charged_once(tenant):
    key = {"Idempotency-Key": "once"}
    first, again = (ok(put(tenant, "Why was last Saturday so low?", headers=key)) for _ in range(2))
    assert first == again
    assert tenant.get("/v1/usage")["spent"] == first["result"]["credits"]["charged"]


def test_an_answer_says_back_what_was_understood_in_the_questions_language(tenant):
    english = ok(put(tenant, "raise the price by $1 in the north in March"))["result"]
    assert english["understood"] == (
        "What is average units, for rows where region is north, from 2024-03-01 to 2024-03-31;"
        " if price changes by +1 USD in each row?"
    )
    assert "每行" in ok(put(tenant, "北区涨价1美元"))["result"]["understood"]


def test_suggestions_are_free_and_are_answered_as_they_stand(tenant):
    problem = refused(put(tenant, "raise the price by 10% for 4 weeks"), 422, "unclear_query")
    assert tenant.get("/v1/usage")["spent"] == 0
    assert tenant.get("/v1/audit")["items"][0]["result"]["code"] == "unclear_query"
    assert len(problem["suggestions"]) == 2
    for one in problem["suggestions"]:
        reply = ok(tenant.call("POST", "/v1/questions", one["request"], kind=one["kind"]))
        assert reply["result"]["rows"] == 28


def test_a_reading_that_would_be_refused_is_not_suggested(tenant):
    problem = refused(put(tenant, "set the prise to $25"), 422, "unclear_query")
    assert all("price" not in one["request"]["intervention"] for one in problem["suggestions"])


class Endpoint(BaseHTTPRequestHandler):
    """A chat completion API that says what the test tells it to."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append((self.path, self.headers["Authorization"], body))
        time.sleep(self.server.delay)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(service, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Endpoint)
    reworded = {"sentence": "cut price by 10%", "names": [{"name": "price", "words": "sticker"}]}
    server.body = json.dumps({"choices": [{"message": {"content": json.dumps(reworded)}}]}).encode()
    server.asked, server.delay, server.status = [], 0, 200
    Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    monkeypatch.setattr(service.settings, "language_model_url", url)
    monkeypatch.setattr(service.settings, "language_model_key", SecretStr("secret"))
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("route", ["questions", "counterfactuals", "quotes"])
def test_the_language_model_only_suggests_and_only_when_the_grammar_declines(
    tenant, endpoint, route
):
    ok(put(tenant, "cut the price by 10%", route))
    assert endpoint.asked == []

    problem = refused(put(tenant, "whack the sticker by 10%", route), 422, "unclear_query")
    offered = problem["suggestions"][-1]
    assert offered["source"] == "language_model"
    assert offered["request"] == shop.question(intervention={"price": [{"scale": 0.9}]})
    ((path, key, body),) = endpoint.asked
    assert (path, key) == ("/v1/chat/completions", "Bearer secret")
    assert body["response_format"]["type"] == "json_schema"
    assert "north" not in json.dumps(body)


@pytest.mark.parametrize(
    "fault", [{"delay": 1}, {"status": 500}, {"body": b"<html>"}, {"body": b'{"choices": []}'}]
)
def test_a_slow_or_broken_endpoint_leaves_the_plain_refusal(
    tenant, endpoint, service, monkeypatch, fault
):
    monkeypatch.setattr(service.settings, "language_model_seconds", 0.5)
    vars(endpoint).update(fault)
    problem = refused(put(tenant, "whack the sticker by 10%"), 422, "unclear_query")
    assert all("source" not in one for one in problem["suggestions"])
