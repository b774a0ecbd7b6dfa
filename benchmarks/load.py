"""A server under load from this process: `python -m benchmarks.load [soak]`."""

import asyncio
import os
import random
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.driver import CONNECTIONS, Driver, Reply, Request
from benchmarks.large import CHAIN, chain
from tests.support import shop
from tests.support.api import Api, ok
from tests.support.server import Server

TENANTS, DEADLINE, SOAK_MINUTES = 20, 0.2, 10
draw = random.Random(0)


def plain(tenant: Api) -> Request:
    change = {"price": {"shift": draw.uniform(-1, 1)}}
    return tenant.key, "counterfactuals", shop.question(intervention=change)


def mixed(tenants: list[Api]) -> Request:
    """Of 20: 12 on the whole table, 4 in a window, 2 by group, 1 in words and 1 exact."""
    key, route, question = plain(draw.choice(tenants))
    kinds = [
        {},
        {"window": {"start": f"2024-0{draw.randint(1, 6)}-{draw.randint(10, 28)}"}},
        {"group_by": "region", "where": {"temp": {"gt": draw.uniform(10, 16)}}},
        {"query": f"cut price by {draw.uniform(1, 9):.1f}%", "intervention": None},
        {"method": "exact"},
    ]
    return key, route, question | draw.choices(kinds, [12, 4, 2, 1, 1])[0]


def sweeping(tenant: Api) -> Request:
    grid = {name: [draw.uniform(4, 8) for _ in range(31)] for name in ("price", "ads")}
    return tenant.key, "sweeps", {"business_context": "shop", "grid": grid}


def report(title: str, replies: list[Reply], seconds: float) -> float:
    """Returns the answers' median seconds."""
    taken = np.array([reply.seconds for reply in replies if reply.status == 200])
    median, tail = np.percentile(taken, [50, 99.9])
    print(
        f"{title}: {len(taken) / seconds:.0f} answers a second, median {1000 * median:.1f} ms,"
        f" p99.9 {1000 * tail:.0f} ms; {(taken <= DEADLINE).sum() / len(replies):.2%} answered in"
        f" time, {np.mean([reply.degraded for reply in replies]):.2%} degraded;"
        f" statuses {dict(Counter(reply.status for reply in replies))}",
        flush=True,
    )
    return float(median)


async def under_load(server: Server, tenants: list[Api]) -> None:
    def driver(requests: partial[Request]) -> Driver:
        return Driver(server.port, requests)

    await driver(partial(mixed, tenants)).flat_out(32, 3)
    report("Saturation, Jacobians", await driver(partial(plain, tenants[0])).flat_out(32, 10), 10)
    report("Saturation, mixed", most := await driver(partial(mixed, tenants)).flat_out(32, 10), 10)
    rate = len(most) / 10

    fitter = server.operator.new_tenant()
    ok(fitter.call("PUT", "/v1/contexts/chain", CHAIN))
    job = ok(fitter.upload(chain(300_000).write_csv().encode(), "chain"))["job"]
    await (steady := driver(partial(mixed, tenants))).connect(100)
    report("Half of it, with a fit", await steady.at_rate(rate / 2, 30), 30)
    assert fitter.get(f"/v1/jobs/{job}")["state"] == "running"
    ok(fitter.call("DELETE", "/v1/contexts/chain"))
    await asyncio.sleep(15)  # Until the fit has seen that, and stopped.

    await (crowd := driver(partial(mixed, tenants))).connect(CONNECTIONS)
    start, replies = perf_counter(), await crowd.at_rate(2 * rate, 10)
    report("Twice saturation", replies, perf_counter() - start)

    quiet = report("Quiet", await driver(partial(plain, tenants[0])).at_rate(50, 10), 10)
    flood = asyncio.create_task(driver(partial(sweeping, tenants[1])).at_rate(200, 14))
    await asyncio.sleep(2)
    beside = report("Beside a flood", await driver(partial(plain, tenants[0])).at_rate(50, 10), 10)
    report(f"The flood, which made that {beside / quiet:.1f}× slower", await flood, 14)


async def soak(server: Server, tenants: list[Api]) -> None:
    for minute in range(1, SOAK_MINUTES + 1):
        replies = await Driver(server.port, partial(mixed, tenants)).at_rate(30, 60)
        held = [p.memory_info().rss >> 20 for p in (*server.gateways(), *server.estimators())]
        report(f"Minute {minute}, Gateway and Estimator at {held} MiB", replies, 60)


def main(soaks: bool) -> None:
    if soaks:
        os.environ["CFAAS_MODEL_CACHE_BYTES"] = "1000000"
    with ExitStack() as stack:
        server = Server(folder := Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback(server.stop)
        table = shop.table(1000)
        plan = {"credits": 10**12, "deadline_ms": 1000 * DEADLINE}
        tenants = [server.operator.new_tenant(**plan).load(table=table) for _ in range(TENANTS)]
        models = sum(path.stat().st_size for path in folder.glob("objects/**/model-*"))
        print(f"{TENANTS} models of {models:,} bytes in all")
        asyncio.run((soak if soaks else under_load)(server, tenants))


if __name__ == "__main__":
    main("soak" in sys.argv)
