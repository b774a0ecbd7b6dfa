"""The chart's Serve config on two worker nodes. The last three tests change the cluster."""

import itertools
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import httpx
import pytest
import yaml

from tests.support import shop
from tests.support.api import eventually, ok
from tests.support.chart import CHART, Rendered
from tests.support.programs import free_port, program, running

FIGURES = ("baseline", "intervention", "delta", "interval", "method", "model_version")
TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
UPLOAD = TRACE[::-1]


@pytest.fixture(scope="module")
def shopkeepers(cluster):
    """One tenant, through each worker node."""
    tenant = cluster.workers[0].operator.new_tenant(credits=10**6, refill_per_second=0)
    ok(tenant.call("PUT", "/v1/contexts/shop", shop.SPEC))
    headers = {"traceparent": f"00-{UPLOAD}-{CALLER}-01", "Content-Type": "text/csv"}
    tenant.finish(tenant.call("PUT", "/v1/contexts/shop/data", shop.table(), headers))
    return [replace(tenant, http=node.operator.http) for node in cluster.workers]


def test_helms_own_test_passes(cluster, chart):
    container = chart.kinds["Pod"]["spec"]["containers"][0]
    run = cluster.run(container, "check", str(cluster.workers[0].operator.http.base_url))
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("method", ["jacobian", "exact"])
def test_every_replica_gives_the_same_right_figures(cluster, shopkeepers, method):
    for deployment in ("Gateway", "Estimator"):
        assert [len(node.replicas(deployment)) for node in cluster.workers] == [1, 1]
    answers = [tenant.ask(method=method) for tenant in shopkeepers * 8]
    (figures,) = {json.dumps([answer[name] for name in FIGURES]) for answer in answers}
    assert json.loads(figures)[2] == pytest.approx(shop.PRICE, rel=0.05)


def test_one_trace_crosses_to_an_estimator_and_holds_no_secret(shopkeepers, collector):
    tenant, headers = shopkeepers[0], {"traceparent": f"00-{TRACE}-{CALLER}-01"}
    question = {"business_context": "shop", "query": "what if price were 6.125", "method": "exact"}
    assert ok(tenant.call("POST", "/v1/counterfactuals", question, headers))["trace_id"] == TRACE

    stages = {"parse", "budget", "recall", "estimate", "estimator.run", "audit"}
    wanted = stages | {"POST /v1/counterfactuals"}
    eventually(lambda: wanted <= {span.name for span in collector.trace(TRACE)}, 30)
    spans = {span.name: span for span in collector.trace(TRACE)}
    assert {span.parent for span in spans.values()} <= {CALLER, *(s.id for s in spans.values())}
    hop, root = spans["estimator.run"], spans["POST /v1/counterfactuals"]
    assert (hop.parent, hop.role) == (spans["estimate"].id, "estimator")
    assert hop.process != root.process
    assert root.attributes.items() >= {"cfaas.method": "exact", "cfaas.credits": 20}.items()
    sent = b"".join(collector.bodies)
    assert tenant.key.encode() not in sent
    assert b"6.125" not in sent


def test_a_large_sweep_is_split_over_both_nodes(shopkeepers, collector):
    tenant, trace = shopkeepers[0], "5" + TRACE[1:]
    prices = [4 + step / 100 for step in range(400)]
    sweep = {"business_context": "shop", "grid": {"price": prices}}

    def estimators_used():
        headers = {"traceparent": f"00-{trace}-{CALLER}-01"}
        found = ok(tenant.call("POST", "/v1/sweeps", sweep, headers))["scenarios"]
        for at in (0, 199, 399):
            alone = tenant.ask(intervention={"price": prices[at]})
            assert found[at]["delta"] == pytest.approx(alone["delta"], rel=1e-6)
            assert found[at]["interval"] == pytest.approx(alone["interval"], rel=1e-6)
        time.sleep(0.5)
        return {span.process for span in collector.trace(trace) if span.name == "estimator.run"}

    def is_split():
        if len(estimators_used()) == 2:
            return True
        tenant.load()  # An Estimator that was still starting missed the model. This offers one.
        return False

    eventually(is_split, 120)


def test_a_fits_trace_links_to_the_upload_that_caused_it(shopkeepers, collector):
    (job,) = eventually(lambda: [span for span in collector.spans if UPLOAD in span.links], 30)
    eventually(lambda: "fit" in {span.role for span in collector.trace(job.trace)}, 30)


def test_prometheus_has_every_metric_that_is_named_and_sums_over_replicas(
    cluster, shopkeepers, collector, tmp_path
):
    texts = [
        (CHART / "monitoring" / name).read_text() for name in ("alerts.yaml", "dashboard.json")
    ]
    named = set(re.findall(r"(?<![\w:])((?:cfaas|haproxy)_\w+)\{", "".join(texts)))
    assert len(named) > 12
    shopkeepers[0].ask(intervention={"price": 19})
    shopkeepers[0].post(shop.question(outcome="nothing"))

    targets = [f"127.0.0.1:{port}" for node in cluster.workers for port in node.metrics_ports]
    job = {"job_name": "cfaas", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    (tmp_path / "config").write_text(yaml.safe_dump({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    command = [program("prometheus"), "--config.file=config", f"--web.listen-address={address}"]

    def query(expression):
        with suppress(httpx.TransportError):
            url = f"http://{address}/api/v1/query"
            reply = httpx.get(url, params={"query": expression}, trust_env=False)
            return reply.is_success and reply.json()["data"]["result"]

    def missing():
        return named - {one["metric"]["__name__"] for one in query('{job="cfaas"}') or []}

    with running(command, tmp_path / "log", cwd=tmp_path):
        with suppress(AssertionError):
            eventually(lambda: not missing(), 40, pause=0.5)
        assert missing() == set()

        def charged():
            return float(query("sum(cfaas_credits_total)")[0]["value"][1])

        time.sleep(3)
        before = charged()
        for tenant in shopkeepers * 5:
            tenant.ask()
        eventually(lambda: charged() == before + 10 * 20, 30, pause=0.5)
    assert "cfaas.answer.duration" in collector.metrics


def test_allowing_more_estimators_restarts_no_replica(cluster, values, shopkeepers):
    def processes():
        names = "Gateway", "Estimator"
        return {
            one.pid for node in cluster.workers for name in names for one in node.replicas(name)
        }

    def applied():
        gateway = cluster.application().get("deployments", {}).get("Gateway")
        return gateway and gateway["deployment_config"]["user_config"] == {"estimators": 3}

    before = processes()
    more = {"estimators": values["estimators"] | {"maxReplicas": 3}}
    cluster.deploy(Rendered(values | more).serve)
    eventually(applied, pause=0.3)
    cluster.wait_until_running()
    assert processes() == before
    assert shopkeepers[0].ask(method="exact")["method"] == "exact"


def test_killing_a_node_under_load_loses_no_write_and_no_credit(cluster, shopkeepers):
    survivor, before = shopkeepers[0], shopkeepers[0].get("/v1/usage")
    answers, keys, numbers = {}, [], itertools.count()
    last = [float("inf")]

    def until_done(send, number):
        """A client that tries the other node when one fails it."""
        nodes = itertools.cycle(shopkeepers[:: 1 if number % 2 else -1])
        while True:
            with suppress(httpx.TransportError):
                if (reply := send(next(nodes))).status_code < 500:
                    return ok(reply)
            time.sleep(0.05)

    def work():
        while (number := next(numbers)) < last[0]:
            question = shop.question(method="exact" if number % 5 == 0 else "auto")
            sent = question | {"deadline_ms": 2000}
            answers[number] = until_done(lambda api, n=number, q=sent: api.post(q, f"k{n}"), number)
            if number % 7 == 0:
                key = {"name": f"key {number}", "role": "viewer"}
                keys.append(until_done(lambda api, k=key: api.call("POST", "/v1/keys", k), number))

    with ThreadPoolExecutor(8) as clients:
        under_way = [clients.submit(work) for _ in range(8)]
        try:
            eventually(lambda: len(answers) > 60)
            cluster.workers[1].kill()
        finally:
            last[0] = len(answers) + 60
        for client in under_way:
            client.result(timeout=180)

    after = survivor.get("/v1/usage")
    assert before["balance"] - after["balance"] == 20 * len(answers)
    assert after["answers"] - before["answers"] == len(answers)
    for answer in answers.values():
        assert survivor.get(f"/v1/counterfactuals/{answer['id']}") == answer
    listed = {key["id"] for key in survivor.get("/v1/keys", limit=1000)["items"]}
    assert listed >= {key["id"] for key in keys}
    exact = shop.question(method="exact", deadline_ms=2000)
    eventually(lambda: survivor.post(exact).json().get("method") == "exact")


def test_estimators_share_a_gpu_and_refuse_to_run_without_it(cluster, values, shopkeepers):
    """The new node has one GPU in Ray's books, and none in fact. The old Estimator must stay."""
    estimators = {"gpus": 0.5, "minReplicas": 3, "maxReplicas": 3}
    groups = {"gpu": {"enabled": True}}
    chart = Rendered(values | {"estimators": estimators, "workerGroups": groups})
    gpu = cluster.start_worker(chart.groups["gpu"])
    old = cluster.workers[0].replicas("Estimator")
    cluster.deploy(chart.serve)
    placed = set()

    def refused():
        placed.add((len(gpu.replicas("Estimator")), len(gpu.replicas("Gateway"))))
        return "JAX finds none" in json.dumps(cluster.application())

    eventually(refused, 180, pause=0.3)
    assert max(placed) == (2, 0)
    assert {gateways for _, gateways in placed} == {0}
    assert cluster.workers[0].replicas("Estimator") == old != []
    assert shopkeepers[0].ask()["delta"] == pytest.approx(shop.PRICE, rel=0.05)
