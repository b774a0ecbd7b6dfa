"""`kill -9` at random moments, during uploads, fits, questions and erasures.

A server without Ray, which starts in a moment, is killed 10 times. With `KILLS=20 pytest -s` the
victim is `cfaas serve`.
"""

import itertools
import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, timedelta

import httpx
import polars as pl
import psutil
import pytest

from cfaas.engine import load_model
from cfaas.runtime.storage import stored_table
from cfaas.settings import Settings
from tests.support import shop
from tests.support.api import eventually, ok
from tests.support.remains import places_holding, store_in
from tests.support.server import Server
from tests.support.without_ray import ServerWithoutRay

KILLS = int(os.environ.get("KILLS", 0))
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
        time.sleep(0.02)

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
        time.sleep(0.05)

    def has_written(self):
        before = len(self.jobs)
        return lambda: len(self.jobs) > before

    def check_store(self, tenant):
        counts = Counter(stored_table(tenant, tenant.contexts.find("shop"))["region"])
        assert {rows for label, rows in counts.items() if label.startswith("batch")} <= {BATCH}
        assert counts.keys() >= set(self.kept)
        assert counts.keys().isdisjoint(self.erased)

    def check_service(self):
        for path in (f"/v1/erasures/{erasure}" for erasure in self.erased.values()):
            eventually(lambda path=path: self.api.get(path)["state"] == "done")


def until_cut_off(step):
    with suppress(httpx.TransportError):
        while True:
            step()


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
            if model := tenant.contexts.model(tenant.contexts.find("shop")):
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
    clients = trader, clerk = Trader(victim.operator), Clerk(victim.operator)
    chance, interrupted = random.Random(0), Counter()
    for number in range(KILLS or 10):
        with ThreadPoolExecutor() as threads:
            work = threads.map(until_cut_off, [trader.refit, trader.ask, clerk.work])
            try:
                # However slow the machine, the kill comes amid writes, and often amid a fit.
                eventually(clerk.has_written() if number % 2 else trader.is_fitting, 120)
                time.sleep(chance.uniform(0, 20 if KILLS else 0.5))
            finally:
                kill(victim)
            list(work)
        interrupted.update(check_store(victim.data_dir, clients))
        victim.start()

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
