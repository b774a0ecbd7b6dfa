import httpx
import pytest

import cfaas
from tests.support import shop


@pytest.fixture
def pauses(monkeypatch):
    """The client's own clock is replaced, not the one that the server's threads use."""
    taken = []
    clock = type("Clock", (), {"sleep": taken.append})
    monkeypatch.setattr("cfaas.client.connection.time", clock)
    return taken


def problem(status, code, **extra):
    body = {"title": "", "status": status, "code": code, "detail": code, "trace_id": "0"}
    return httpx.Response(status, json=body | extra)


def scripted(*replies):
    """A client whose server gives these replies in turn, and the requests that it got."""
    requests = []

    def respond(request):
        requests.append(request)
        if isinstance(reply := replies[min(len(requests), len(replies)) - 1], Exception):
            raise reply
        return reply

    return cfaas.Client("http://127.0.0.1", "key", transport=httpx.MockTransport(respond)), requests


def test_a_question_whose_reply_is_lost_is_charged_once(signed_in, pauses):
    class LosesTwoReplies(httpx.HTTPTransport):
        def handle_request(self, request):
            reply = super().handle_request(request)
            if len(pauses) < 2:
                reply.close()
                raise httpx.ReadError("lost")
            return reply

    with cfaas.Client(transport=LosesTwoReplies()) as client:
        answer = client.ask("shop", intervention=shop.question()["intervention"])
        usage = client.usage()
    assert (len(pauses), usage.answers, usage.spent) == (2, 1, answer.credits.charged)


@pytest.mark.parametrize(
    ("first", "attempts"),
    [
        (httpx.ConnectError("refused"), 2),
        (problem(503, "overloaded", retry_after=1), 2),
        (httpx.ReadError("lost"), 1),
        (problem(503, "store_unavailable", retry_after=1), 1),
        (httpx.Response(504, text="<html>"), 1),
    ],
)
def test_rows_are_sent_again_only_if_they_cannot_have_been_added(pauses, first, attempts):
    client, requests = scripted(first, problem(422, "invalid_input"))
    with pytest.raises(cfaas.InvalidInput if attempts == 2 else cfaas.Unavailable):
        client.add_rows("shop", b"a,b")
    assert len(requests) == attempts


def test_it_waits_as_long_as_it_is_told_and_gives_up_in_the_end(pauses):
    client, requests = scripted(problem(429, "overloaded", retry_after=7))
    with pytest.raises(cfaas.Throttled):
        client.usage()
    assert (pauses, len(requests)) == ([7] * 4, 5)


@pytest.mark.parametrize("extra", [{}, {"retry_after": 3600}])
def test_it_does_not_wait_for_credits_that_are_far_off(pauses, extra):
    with pytest.raises(cfaas.Throttled):
        scripted(problem(429, "credits_exhausted", **extra))[0].ask("shop")
    assert not pauses


def test_another_service_at_the_address_is_named_as_such():
    with pytest.raises(cfaas.CfaasError, match="not as cfaas does"):
        scripted(httpx.Response(200, text="<html>"))[0].usage()


@pytest.mark.parametrize(("url", "key"), [("localhost:8000", "key"), ("http://127.0.0.1", "钥匙")])
def test_a_bad_address_or_key_is_refused_at_once(url, key):
    with pytest.raises((cfaas.InvalidInput, cfaas.Unauthorized)):
        cfaas.Client(url, key)
