"""One real server, with Ray and two Gateways, through kills and a restart."""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from tests.support import shop
from tests.support.api import eventually, ok
from tests.support.server import CFAAS

FIGURES = ("baseline", "intervention", "delta", "interval", "method", "model_version")


@pytest.fixture(scope="module")
def shopkeeper(server):
    return server.operator.new_tenant().load()


def figures(tenant, **fields):
    answers = [tenant.ask(method=method, **fields) for method in ("exact", "jacobian")]
    return [{name: answer[name] for name in FIGURES} for answer in answers]


def test_both_gateways_give_the_same_right_figures_by_each_method(server, shopkeeper):
    assert len(server.gateways()) == 2
    exact, jacobian = first = figures(shopkeeper)
    assert exact["delta"] == pytest.approx(shop.PRICE, rel=0.05)
    assert jacobian["delta"] == pytest.approx(exact["delta"], rel=0.01)
    assert all(figures(shopkeeper) == first for _ in range(8))


def test_a_backtest_is_refitted_in_a_worker(shopkeeper):
    asked = {"business_context": "shop", "horizon": "1w", "origins": 1}
    assert len(ok(shopkeeper.call("POST", "/v1/backtests", asked))["origins"][0]["steps"]) == 7


def test_a_refusal_reaches_a_client_that_is_still_sending(shopkeeper):
    assert shopkeeper.upload(b"x" * 20_000_000, "no such context").status_code == 404
    assert shopkeeper.new_key("viewer").upload(b"x" * 20_000_000).status_code == 403


def test_a_port_in_use_is_one_line(server, tmp_path):
    command = [*CFAAS, "serve", f"--port={server.port}", f"--data-dir={tmp_path}"]
    second = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (second.returncode, second.stdout) == (1, "")
    assert second.stderr == f"cfaas: Port {server.port} is in use. Choose another with --port.\n"


def test_charges_equal_answers_when_a_gateway_is_killed_under_64_clients(server, shopkeeper):
    affordable, each = 500, 10
    server.operator.change_plan(shopkeeper, credits=0, refill_per_second=0)
    server.operator.change_plan(shopkeeper, credits=20 * affordable + 7)
    before, victim, replies = shopkeeper.get("/v1/usage"), server.gateways()[0], []

    def ask_until_answered(number):
        question = shop.question(method="exact" if number % 16 == 0 else "auto")
        while True:
            with suppress(httpx.TransportError):
                return replies.append(shopkeeper.post(question, f"kill-{number}"))

    with ThreadPoolExecutor(64) as clients:
        asked = clients.map(ask_until_answered, range(64 * each))
        eventually(lambda: len(replies) > 100)
        victim.kill()
        list(asked)
    eventually(lambda: len(server.gateways()) == 2)

    answers = [reply.json() for reply in replies if reply.is_success]
    assert {reply.json()["code"] for reply in replies if reply.is_error} == {"credits_exhausted"}
    assert sorted(a["credits"]["remaining"] for a in answers) == list(range(7, 20 * affordable, 20))
    after = shopkeeper.get("/v1/usage")
    assert (after["balance"], after["spent"] - before["spent"]) == (7, 20 * affordable)
    recorded = shopkeeper.get("/v1/audit", kind="counterfactual", limit=len(answers))["items"]
    assert {record["id"] for record in recorded} == {answer["id"] for answer in answers}
    server.operator.change_plan(shopkeeper, credits=10**9)


def test_without_estimators_jacobians_go_on_and_a_disconnect_is_free(server, shopkeeper):
    (estimator,) = server.estimators()
    before = shopkeeper.get("/v1/usage")["answers"]
    estimator.suspend()
    body = json.dumps(shop.question(method="exact"))
    head = f"Host: a\r\nAuthorization: Bearer {shopkeeper.key}\r\nContent-Length: {len(body)}"
    with socket.create_connection(("127.0.0.1", server.port)) as leaver:
        leaver.sendall(f"POST /v1/counterfactuals HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        assert shopkeeper.ask(method="exact", deadline_ms=300)["method"] == "direction"
    assert shopkeeper.ask()["method"] == "jacobian"
    estimator.kill()
    assert shopkeeper.ask()["method"] == "jacobian"

    exact = shop.question(method="exact")
    assert eventually(lambda: shopkeeper.post(exact).json().get("method")) == "exact"
    assert shopkeeper.get("/v1/usage")["answers"] == before + 4


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_sigterm_leaves_no_child_and_a_restart_resumes_jobs_without_refitting(server, shopkeeper):
    before = figures(shopkeeper)
    ok(shopkeeper.call("PUT", "/v1/contexts/later", shop.SPEC))
    job = ok(shopkeeper.upload(shop.table(), "later"))["job"]
    children = server.process.children(recursive=True)

    assert server.stop() == 0
    eventually(lambda: not any(map(is_alive, children)))

    server.start()
    assert figures(shopkeeper) == before
    assert shopkeeper.wait(job)["state"] == "done"
    assert shopkeeper.ask(business_context="later")["delta"] == before[1]["delta"]
