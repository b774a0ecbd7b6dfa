"""Valid requests and tables, bent and stretched up to their limits."""

import asyncio
import copy
import json
import os
import random
import time

import psutil
import pytest

from cfaas.schemas.parsing import MAX_VALUES
from tests.support import shop
from tests.support.api import ok

ROUNDS = int(os.environ.get("MUTATIONS", 40))
"""For each route."""
SEED = int(os.environ.get("SEED", 0))
LOOP_SECONDS, REPLY_SECONDS, GROWTH_BYTES = 1, 90, 600 * 2**20
"""Far above what any request needs, so that only a fault passes them."""

SCOPE = {"where": {"region": ["north", "east"], "temp": {"gt": 5}}, "window": {"end": "2024-06-30"}}
CHANGES = {
    "price": [{"scale": 1.1, "window": {"start": "2024-02-01"}}],
    "ads": {"formula": "ads + 1"},
}
REQUESTS = {
    "POST /v1/counterfactuals": shop.question(intervention=CHANGES, group_by=["region"], **SCOPE),
    "POST /v1/quotes": shop.question(query="next week", assume={"temp": [15] * 7}, without=[]),
    "POST /v1/sweeps": {"business_context": "shop", "grid": {"price": [4, {"shift": 1}]}, **SCOPE},
    "POST /v1/optimizations": {
        "business_context": "shop",
        "levers": ["price"],
        "goal": {"target": 90},
        "constraints": ["mean(price) < 8"],
    },
    "PUT /v1/contexts/spare": shop.SPEC,
    "POST /v1/contexts/spare/anchors": {
        "name": "a fair",
        "start": "2024-03-01",
        **SCOPE,
        "window": None,
    },
}
ODD = [
    None,
    True,
    0,
    -1,
    1e30,
    2**62,
    2**70,
    "",
    "\0",
    "\ud800",
    "north",
    "9999-12-31",
    "1mo",
    [],
    {},
]
TEXTS = ["(" * 1000, "9" * 1000, "ads+" * 249 + "1", "王" * 200, "-" * 999 + "1", "price " * 160]
CELLS = [b'"', b"\0", b"\xff", b"1e999", b"x" * 50_000, b"," * 3000, b"\n" * 1000, b"0001-01-01"]


def mutated(rng, document):
    """One part of it, at any depth, is replaced, repeated, nested or dropped."""
    if isinstance(document, dict | list) and document and rng.random() < 0.75:
        document = copy.copy(document)
        at = rng.choice(list(document) if isinstance(document, dict) else range(len(document)))
        document[at] = mutated(rng, document[at])
        return document
    count = rng.choice([2, 50, 2000, MAX_VALUES - 100])
    if isinstance(document, list) and rng.random() < 0.6:
        return (document * count)[:count]
    wide = {f"k{at}": document for at in range(min(count, 2000))}
    return rng.choice([rng.choice(ODD), rng.choice(TEXTS), [document] * count, [[document]], wide])


def mutated_table(rng):
    lines = shop.table(60).splitlines()
    cells = lines[at := rng.randrange(len(lines))].split(b",")
    cells[rng.randrange(len(cells))] = rng.choice(CELLS)
    lines[at : at + 1] = [b",".join(cells)] * rng.choice([1, 1, 2, 100])
    table = rng.choice([b"\n", b"\r\n", b"\r"]).join(lines)
    return table[: rng.choice([len(table), rng.randrange(len(table))])]


@pytest.fixture
def watched(app):
    """Fails the test if the event loop was held, or the process grew."""
    process, worst = psutil.Process(), {"loop": 0.0, "memory": 0}
    before = process.memory_info().rss

    async def watch():
        while True:
            started = time.thread_time()  # Processor time, which a busy machine does not stretch.
            await asyncio.sleep(0.01)
            worst["loop"] = max(worst["loop"], time.thread_time() - started)
            worst["memory"] = max(worst["memory"], process.memory_info().rss - before)

    watching = app.portal.start_task_soon(watch)
    yield
    watching.cancel()
    assert worst["loop"] < LOOP_SECONDS
    assert worst["memory"] < GROWTH_BYTES


def statuses(tenant, route, bodies):
    found = set()
    for body in bodies:
        started, reply = time.monotonic(), tenant.call(*route.split(), body)
        assert reply.status_code < 500, (body[:500], reply.text)
        assert time.monotonic() - started < REPLY_SECONDS, body[:500]
        found.add(reply.status_code)
    return found


@pytest.mark.parametrize("route", REQUESTS)
def test_no_mutated_request_is_a_fault_or_a_stall(operator, tenant, watched, route):
    operator.change_plan(tenant, credits=10**9, max_scenarios=20)
    ok(tenant.call("PUT", "/v1/contexts/spare", shop.SPEC))
    valid = {name: part for name, part in REQUESTS[route].items() if part is not None}
    rng = random.Random(f"{route} {SEED}")
    ok(tenant.call(*route.split(), valid))
    bodies = (json.dumps(mutated(rng, valid)).encode() for _ in range(ROUNDS))
    assert 422 in statuses(tenant, route, bodies)


@pytest.mark.parametrize("route", ["POST /v1/specs", "PUT /v1/contexts/shop/data"])
def test_no_mutated_table_is_a_fault_or_a_stall(operator, tenant, watched, route):
    operator.change_plan(tenant, max_bytes=0)  # A table is read whole, and then no fit follows.
    rng = random.Random(f"{route} {SEED}")
    assert statuses(tenant, route, (mutated_table(rng) for _ in range(ROUNDS)))
