from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest

import cfaas
from tests.support import shop
from tests.support.stand_ins import answering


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
        (httpx.Response(500, text="Internal Server Error"), 1),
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


def test_a_proxys_500_is_tried_again_and_the_services_own_is_not(pauses):
    client, requests = scripted(httpx.Response(500, text="Error"), problem(500, "internal_error"))
    with pytest.raises(cfaas.CfaasError, match="internal_error"):
        client.ask("shop")
    assert len(requests) == 2
    assert len({request.headers["Idempotency-Key"] for request in requests}) == 1


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(
    ("header", "waits"),
    [("7", [7]), ("3600", []), ("9" * 400, []), ("soon", [0.3]), ("-1", [0.3]), (None, [20])],
)
def test_it_heeds_a_proxys_retry_after(pauses, status, header, waits):
    header = header or format_datetime(datetime.now(UTC) + timedelta(seconds=20), usegmt=True)
    busy = httpx.Response(status, text="<html>", headers={"Retry-After": header})
    with pytest.raises(cfaas.CfaasError):
        scripted(busy, problem(404, "not_found"))[0].usage()
    assert pauses == pytest.approx(waits, rel=0.5)


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("https://me:secret@127.0.0.1/v1/usage?state=secret", "https://127.0.0.1/v1/usage"),
        ("/sign-in", "http://127.0.0.1/sign-in"),
    ],
)
def test_a_redirect_is_named_and_not_followed(location, shown):
    client, requests = scripted(httpx.Response(308, headers={"Location": location}))
    with pytest.raises(cfaas.CfaasError) as refusal:
        client.usage()
    assert f"redirects to {shown}. " in refusal.value.detail
    assert len(requests) == 1


@pytest.mark.parametrize("variable", ["http_proxy", "all_proxy"])
@pytest.mark.parametrize(
    ("host", "reached"), [("127.0.0.1", "server"), ("localhost", "server"), ("cfaas.test", "proxy")]
)
def test_only_requests_for_other_machines_go_through_a_proxy(monkeypatch, variable, host, reached):
    for name in ("no_proxy", "http_proxy"):
        monkeypatch.setenv(name, "")
    with answering(lambda _: "server") as port, answering(lambda _: "proxy") as proxy:
        monkeypatch.setenv(variable, f"http://127.0.0.1:{proxy}")
        with cfaas.Client(f"http://{host}:{port}", "key") as client:
            assert client.request("GET", "/") == reached


def test_another_service_at_the_address_is_named_as_such():
    with pytest.raises(cfaas.CfaasError, match="not as cfaas does"):
        scripted(httpx.Response(200, text="<html>"))[0].usage()


@pytest.mark.parametrize(("url", "key"), [("localhost:8000", "key"), ("http://127.0.0.1", "钥匙")])
def test_a_bad_address_or_key_is_refused_at_once(url, key):
    with pytest.raises((cfaas.InvalidInput, cfaas.Unauthorized)):
        cfaas.Client(url, key)
