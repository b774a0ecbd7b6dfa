"""`kill -9` at random moments, during uploads, streams, fits, questions and erasures.

A server without Ray, which starts in a moment, is killed 6 times. With `KILLS=200 pytest -s` the
victims are the processes of `cfaas serve`, a few in a row, and every twentieth is the server.
"""

import itertools
import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, timedelta
from functools import partial

import httpx
import polars as pl
import psutil
import pytest

from cfaas.engine import load_model
from cfaas.runtime.storage import stored_table
from cfaas.settings import Settings
from tests.support import live, shop
from tests.support.api import eventually, ok
from tests.support.remains import places_holding, store_in
from tests.support.server import Server
from tests.support.without_ray import ServerWithoutRay

KILLS = int(os.environ.get("KILLS", 0))
ROUND, FITS = 20, 3
"""Kills in a round, and how many of them are sure to hit a fit's worker."""
SPEC = {
    "variables": {
        "price": {"role": "lever"},
        "region": {"role": "label"},
        "units": {"role": "outcome"},
    }
}
EFFECTS, BATCH = (-20.0, 20.0), 5


class Trader:
    """Refits on two opposite tables in turn, and asks all the while."""

    def __init__(self, operator):
        self.api = operator.new_tenant(credits=10**9, refill_per_second=0)
        self.api.load(spec=SPEC, table=shop.table(price_effect=EFFECTS[0]))
        self.jobs, self.answers, self.effects = [], {}, itertools.cycle(EFFECTS[::-1])

    def refit(self):
        if self.jobs and not self.api.get(f"/v1/jobs/{self.jobs[-1]}")["finished_at"]:
            return time.sleep(0.1)
        reply = self.api.upload(shop.table(price_effect=next(self.effects)), accept_drift=True)
        return self.jobs.append(ok(reply)["job"])

    def is_fitting(self):
        return bool(self.jobs) and self.api.get(f"/v1/jobs/{self.jobs[-1]}")["state"] == "running"

    def ask(self):
        """A question that was cut off is asked again under its key."""
        number = len(self.answers)
        reply = self.api.post(shop.question(), f"try-{number}")
        # A fit that is killed three times has failed, and nothing answers until the next one.
        if reply.json().get("code") != "no_model":
            self.answers[number] = ok(reply)
        time.sleep(0.1)

    def check_store(self, tenant):
        for answer in self.answers.values():
            assert tenant.ledger.get(answer["id"]).reply
        assert all(tenant.jobs.get(job) for job in self.jobs)
        assert tenant.contexts.model(tenant.contexts.find("shop"))

    def check_service(self):
        self.refit()
        assert self.api.wait(self.jobs[-1])["state"] == "done"
        self.ask()
        by_version = {}
        for answer in self.answers.values():
            assert abs(answer["delta"]) == pytest.approx(EFFECTS[1], rel=0.1)
            assert (
                by_version.setdefault(answer["model_version"], answer["delta"]) == answer["delta"]
            )
        for answer in list(self.answers.values())[:: 1 + len(self.answers) // 50]:
            assert self.api.get(f"/v1/counterfactuals/{answer['id']}") == answer
        usage = self.api.get("/v1/usage")
        assert (usage["answers"], usage["spent"]) == (len(self.answers), 20 * len(self.answers))


class Clerk:
    """Adds batches of rows, and erases every other one."""

    def __init__(self, operator):
        self.api = operator.new_tenant().load(spec=SPEC)
        self.jobs, self.kept, self.erased, self.numbers = [], [], {}, itertools.count()

    def work(self):
        number = next(self.numbers)
        label, first = f"batch-{number}-of-rows", date(2025, 1, 1) + timedelta(number * BATCH)
        rows = pl.read_csv(shop.table(BATCH, first=first)).with_columns(region=pl.lit(label))
        self.jobs.append(ok(self.api.upload(rows.write_csv().encode(), method="POST"))["job"])
        if number % 2:
            reply = self.api.call(
                "POST", "/v1/contexts/shop/erasures", {"where": {"region": label}}
            )
            self.erased[label] = ok(reply)["id"]
        else:
            self.kept.append(label)
        time.sleep(0.5)

    def check_store(self, tenant):
        counts = Counter(stored_table(tenant, tenant.contexts.find("shop"))["region"])
        assert {rows for label, rows in counts.items() if label.startswith("batch")} <= {BATCH}
        assert counts.keys() >= set(self.kept)
        assert counts.keys().isdisjoint(self.erased)

    def check_service(self):
        for path in (f"/v1/erasures/{erasure}" for erasure in self.erased.values()):
            eventually(lambda path=path: self.api.get(path)["state"] == "done")


class Streamer:
    """Sends a day's rows at a time, with a fault on every tenth day."""

    def __init__(self, operator):
        self.operator = operator
        self.api = live.loaded(operator.new_tenant(credits=10**9, refill_per_second=0))
        self.jobs, self.sent, self.faults = [], [], []

    def work(self):
        """A batch that was cut off is sent again under its key."""
        number = live.DAYS + len(self.sent)
        store, is_faulty = live.STORES[number // 10 % 4], number % 10 == 2
        rows = live.rows(number, number + 1, -40 * is_faulty, store)
        if (reply := live.send(self.api, rows, f"day-{number}")).status_code != 503:
            self.sent.append(rows)
            assert ok(reply)["data_version"] == len(self.sent)
            self.faults += [(rows[0]["day"], {"store": store})] * is_faulty
        time.sleep(0.5)

    def check_store(self, tenant):
        assert tenant.contexts.find("live").data_version - len(self.sent) in (0, 1)

    def check_service(self):
        days = len(self.sent)
        eventually(lambda: self.work() or len(self.sent) > days)
        assert self.api.get("/v1/usage")["spent"] == len(self.sent)
        events = [one for one in live.alerts(self.api, limit=1000) if one["kind"] == "event"]
        raised = [(one["start"], one["where"]) for one in events if one["size"] < -20]
        assert raised == self.faults
        rows = [*live.rows(0, live.DAYS), *itertools.chain(*self.sent)]
        self.api.finish(self.api.upload(live.csv(rows[:1]), "live", "POST"))
        whole = self.operator.new_tenant().load("live", live.SPEC, live.csv(rows))
        streamed, uploaded = live.ask(self.api), live.ask(whole)
        for figure in ("rows", "baseline", "delta", "interval"):
            assert streamed[figure] == pytest.approx(uploaded[figure])
        print("Batches and faults streamed:", len(self.sent), len(self.faults))


def until(ended, step):
    while not ended.is_set():
        try:
            step()
        except httpx.TransportError:
            ended.wait(0.1)


def kill_fit(server, chance):
    """No fit runs for a lease's length after a Gateway's death, so few would be met by chance."""
    while True:
        eventually(server.fits, 300)
        time.sleep(chance.uniform(0, 3))
        for process in server.fits():
            with suppress(psutil.NoSuchProcess):
                process.kill()
                eventually(lambda process=process: not is_alive(process))
                return "fit"


def kill_parts(server, chance):
    """Each kind that is running, in any order. Ray Serve then replaces them side by side."""
    kinds = {"Gateway": server.gateways, "Estimator": server.estimators, "fit": server.fits}
    for kind in chance.sample(list(kinds), len(kinds)):
        for process in kinds[kind]()[:1]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
                yield kind
        time.sleep(chance.uniform(0, 1))


def kill(server):
    family = [server.process, *server.process.children(recursive=True)]
    server.process.kill()
    eventually(lambda: not any(map(is_alive, family)), 60)
    server.stop()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def check_store(data_dir, clients):
    """Returns what the kill interrupted."""
    with store_in(data_dir) as store:
        for client in clients:
            client.check_store(tenant := store.tenant(client.api.tenant_id))
            tenant.audit.verify()
            if model := tenant.contexts.model(tenant.contexts.page(None, 1)[0]):
                assert load_model(tenant.contexts.read(model)).catalog.rows >= shop.ROWS
        under_way = {"fits": store.queue.unfinished()["running"]}
        return under_way | {"erasures": len(store.unfinished_erasures())}


@pytest.fixture
def victim(tmp_path):
    server = (Server if KILLS else ServerWithoutRay)(tmp_path)
    yield server
    with suppress(psutil.NoSuchProcess):
        server.stop()


def test_kills_lose_nothing_that_was_acknowledged_and_leave_no_half_model(victim):
    clients = trader, clerk, streamer = [its(victim.operator) for its in (Trader, Clerk, Streamer)]
    chance, interrupted = random.Random(0), Counter()

    def await_writes():
        """However slow the machine, a kill comes amid writes, and often amid a fit."""
        batches, days = len(clerk.jobs), len(streamer.sent)
        eventually(lambda: len(clerk.jobs) > batches and len(streamer.sent) > days, 300)
        time.sleep(chance.uniform(0, 0.5))

    for _ in range(KILLS // ROUND or 6):
        with ThreadPoolExecutor() as threads:
            steps, ended = [trader.refit, trader.ask, clerk.work, streamer.work], threading.Event()
            work = threads.map(partial(until, ended), steps)
            try:
                killed = [kill_fit(victim, chance) for _ in range(FITS if KILLS else 0)]
                while KILLS and len(killed) < ROUND - 1:
                    await_writes()
                    killed += itertools.islice(kill_parts(victim, chance), ROUND - 1 - len(killed))
                interrupted.update(killed)
                await_writes()
                eventually(lambda: interrupted["fits"] or trader.is_fitting())
            finally:
                kill(victim)
                ended.set()
                list(work)
        interrupted.update(check_store(victim.data_dir, clients))
        victim.start()
        print(dict(interrupted), flush=True)

    clerk.work(), clerk.work()
    for client in clients:
        jobs = [client.api.wait(job) for job in dict.fromkeys(client.jobs)]
        endings = Counter(job["error_code"] or job["state"] for job in jobs)
        assert endings.keys() <= {"done", "interrupted"}
        client.check_service()
        print("Jobs:", dict(endings))
    assert ok(clerk.api.post(shop.question()))["verdict"] == "decrease"
    assert interrupted["fits"]
    assert places_holding(settings := Settings(data_dir=victim.data_dir), clerk.kept[0])
    assert places_holding(settings, *clerk.erased) == []
    done = len(trader.answers), len(clerk.kept), len(clerk.erased)
    print("Answers, batches kept and batches erased:", done, "Interrupted:", dict(interrupted))
