"""One tenant's 99th percentile, beside another that sends the heaviest requests that it can.

python -m benchmarks.neighbours
"""

import asyncio
import json
import socket
import tempfile
from collections import Counter
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.driver import Driver
from benchmarks.load import plain
from tests.support import heavy, shop
from tests.support.api import Api, ok
from tests.support.server import Server

RATE, QUIET_SECONDS = 20, 10
HEADER = ["day", "region", "price", "ads", "temp", "units"]


def misbehave(url: str, key: str, phases: Any) -> None:
    """Each heavy request in turn, with uploads and headers that stall beside them."""
    http = httpx.Client(base_url=url, timeout=300, trust_env=False)
    loud, stranger, seen = Api(http, key), Api(http, "none"), Counter[tuple[str, int]]()
    rows = "".join(f"{at % 997},{at % 991}\n" for at in range(4_000_000)).encode()
    small = {"variables": {"x": {"role": "lever"}, "y": {"role": "outcome"}}}
    ask = partial(loud.call, "POST", "/v1/counterfactuals")
    padded = json.dumps(shop.question()).encode() + b" " * 10**6
    wide = heavy.gzipped_rows([*HEADER, *map(str, range(33))], 5_000_001)

    def churn() -> httpx.Response:
        loud.call("PUT", "/v1/contexts/empty", small)
        return loud.call("DELETE", "/v1/contexts/empty")

    def upload() -> httpx.Response:
        loud.call("PUT", "/v1/contexts/large", small)
        reply = loud.upload(b"x,y\n" + rows, "large")
        loud.call("DELETE", "/v1/contexts/large")
        return reply

    requests = {
        "no key": (10, partial(stranger.call, "POST", "/v1/sweeps", heavy.wrong_items("shop"))),
        "wrong items": (10, partial(ask, heavy.wrong_items("shop", 19_000))),
        "70,000 dates": (5, partial(ask, heavy.many_dates("shop", "day", "price"))),
        "19,000 dates": (5, partial(ask, heavy.many_dates("shop", "day", "price", 19_000))),
        "aliases": (5, partial(loud.call, "PUT", "/v1/contexts/new", heavy.aliased_spec())),
        "workbook": (2, partial(loud.upload, heavy.shared_string_workbook(HEADER))),
        "padded": (20, partial(ask, padded)),
        "refusals": (200, partial(ask, {})),
        "create and delete": (20, churn),
        "past max_rows": (1, partial(loud.upload, wide)),
        "4 million rows": (1, upload),
    }
    with ExitStack() as stack:
        for context in ["nowhere", "shop"] * 4:
            link = stack.enter_context(socket.create_connection(("127.0.0.1", http.base_url.port)))
            head = f"PUT /v1/contexts/{context}/data HTTP/1.1\r\nAuthorization: Bearer {key}\r\n"
            link.sendall(f"{head}Content-Length: {2**26}\r\n\r\n".encode() + bytes(2**20))
        for name, (count, request) in requests.items():
            phases.put(name)
            seen.update((name, request().status_code) for _ in range(count))
    print(dict(seen), flush=True)


async def compare(server: Server, quiet: Api, loud: Api) -> None:
    driver, alone, beside = Driver(server.port, partial(plain, quiet)), [], []
    worst = Counter[str]()
    await driver.at_rate(RATE, 2)
    alone += await driver.at_rate(RATE, QUIET_SECONDS)
    phases = (spawn := get_context("spawn")).Queue()
    (neighbour := spawn.Process(target=misbehave, args=(server.url, loud.key, phases))).start()
    under_way = [await asyncio.to_thread(phases.get)]
    while neighbour.is_alive():
        beside += (replies := await driver.at_rate(RATE, 0.5))
        while not phases.empty():
            under_way.append(phases.get())
        slowest = round(1000 * max(one.seconds for one in replies))
        worst |= Counter(dict.fromkeys(under_way, slowest))
        del under_way[:-1]
    alone += await driver.at_rate(RATE, QUIET_SECONDS)
    print("The slowest answer beside each, in ms:", dict(worst))
    tails = []
    for name, replies in (("Alone", alone), ("Beside it", beside)):
        median, tail, most = np.percentile([1000 * one.seconds for one in replies], [50, 99, 100])
        failed = sum(one.status != 200 or one.degraded for one in replies)
        print(f"{name}: median {median:.1f} ms, p99 {tail:.1f}, worst {most:.0f};", end=" ")
        print(f"{failed} of {len(replies)} refused or degraded")
        tails.append(tail)
    print(f"The 99th percentile is {tails[1] / tails[0]:.1f}× the quiet one")


def main() -> None:
    with ExitStack() as stack:
        server = Server(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback(server.stop)
        quiet, loud = (server.operator.new_tenant(deadline_ms=200).load() for _ in range(2))
        ok(loud.post(shop.question()))
        asyncio.run(compare(server, quiet, loud))


if __name__ == "__main__":
    main()
