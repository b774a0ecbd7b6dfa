"""Latency over HTTP, as ratios from one run. `CFAAS_DATABASE_URL` runs it on PostgreSQL.

    python -m benchmarks.serving [ROWS …]

One connection to each server takes the kinds of request in turn, so all meet the same load on
the machine. Keys, credits and the record of each answer are on, and every question differs.
"""

import json
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.large import CHAIN, chain, chain_question
from tests.support.api import Api, ok
from tests.support.server import Server

ROUNDS, WARM_UP, REPEATS, TURN_SECONDS = 30, 3, 20, 0.1
REVENUE = {"revenue": {"role": "outcome", "formula": "price * units", "aggregate": "sum"}}
WITH_REVENUE = CHAIN | {"variables": CHAIN["variables"] | REVENUE}


async def bare(scope: Any, receive: Any, send: Any) -> None:
    await send(
        {"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]}
    )
    await send({"type": "http.response.body", "body": b"{}"})


@contextmanager
def bare_uvicorn() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        options = [f"--fd={listener.fileno()}", "--lifespan=off", "--log-level=error"]
        command = [sys.executable, "-m", "uvicorn", "benchmarks.serving:bare", *options]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                yield listener.getsockname()[1]
            finally:
                process.terminate()


class Connection:
    """The standard library's client, which adds little to what is measured."""

    def __init__(self, port: int, key: str = "") -> None:
        self._http = HTTPConnection("127.0.0.1", port)
        self._key = key

    def empty(self) -> float:
        return self._timed("GET", "/healthz", None, {})[0]

    def post(self, route: str, document: dict[str, Any], expected: bytes) -> float:
        body, headers = json.dumps(document).encode(), {"Authorization": f"Bearer {self._key}"}
        seconds, reply = self._timed("POST", f"/v1/{route}", body, headers)
        if expected not in reply:
            raise SystemExit(f"Not the reply that was to be measured: {reply!r}")
        return seconds

    def answer(self, context: str, question: dict[str, Any]) -> float:
        expected = b'"exact"' if question.get("method") == "exact" else b'"jacobian"'
        return self.post("counterfactuals", {"business_context": context, **question}, expected)

    def _timed(
        self, verb: str, path: str, body: bytes | None, headers: dict[str, str]
    ) -> tuple[float, bytes]:
        start = time.perf_counter()
        self._http.request(verb, path, body, headers)
        reply = self._http.getresponse().read()
        return time.perf_counter() - start, reply


def requests(service: Connection, sizes: list[int]) -> dict[str, Callable[[], float]]:
    rng = np.random.default_rng(0)

    def solar(method: str) -> float:
        change = {"tilt": {"shift": rng.uniform(-3, 3)}}
        return service.answer("solar", {"intervention": change, "method": method})

    def stores(rows: int, scope: str) -> float:
        outcome = "revenue" if scope == "formula" else "units"
        return service.answer(str(rows), chain_question(rng, scope) | {"outcome": outcome})

    grid = dict.fromkeys(("price", "ads", "staff"), np.linspace(1, 5, 1000).round(3).tolist())
    billion = {"business_context": str(sizes[0]), "grid": grid}
    return {
        "Empty route": service.empty,
        "Solar, Jacobian": partial(solar, "auto"),
        "Solar, exact": partial(solar, "exact"),
        "A billion, refused": partial(service.post, "sweeps", billion, b'"over_budget"'),
        **{
            f"{rows:,}, {scope}": partial(stores, rows, scope)
            for scope in ("whole", "window", "formula", "filter", "grouped")
            for rows in sizes
        },
    }


def measure(kinds: dict[str, Callable[[], float]]) -> dict[str, list[float]]:
    seconds = defaultdict(list)
    for turn in range(WARM_UP + ROUNDS):
        for name, request in kinds.items():
            taken = [request()]
            while len(taken) < REPEATS and sum(taken) < TURN_SECONDS:
                taken.append(request())
            seconds[name] += taken if turn >= WARM_UP else []
    return seconds


def megabytes(server: Server) -> int:
    total = 0
    for process in (server.process, *server.process.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total >> 20


def load_chain(server: Server, tenant: Api, rows: int) -> None:
    table, idle, start = chain(rows).write_csv().encode(), megabytes(server), time.perf_counter()
    ok(tenant.call("PUT", f"/v1/contexts/{rows}", WITH_REVENUE))
    with ThreadPoolExecutor(1) as thread:
        upload, peak = thread.submit(lambda: ok(tenant.upload(table, str(rows)))), idle
        while not (
            upload.done() and tenant.get(f"/v1/jobs/{upload.result()['job']}")["finished_at"]
        ):
            peak = max(peak, megabytes(server))
            time.sleep(0.25)
    question = chain_question(np.random.default_rng(0))
    first = Connection(server.port, tenant.key).answer(str(rows), question)
    print(
        f"{rows:,} rows: {time.perf_counter() - start:.0f} s to the first answer, which took"
        f" {1000 * first:.1f} ms; memory peaked {peak - idle:,} MiB above {idle:,}",
        flush=True,
    )


def main(sizes: list[int]) -> None:
    plant = files("cfaas") / "examples" / "solar"
    with ExitStack() as stack:
        server = Server(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback(server.stop)
        tenant = server.operator.new_tenant(credits=10**9)
        tenant.load("solar", (plant / "spec.json").read_bytes(), (plant / "data.csv").read_bytes())
        for rows in sizes:
            load_chain(server, tenant, rows)
        plain = Connection(stack.enter_context(bare_uvicorn()))
        kinds = requests(Connection(server.port, tenant.key), sizes)
        before, seconds = megabytes(server), measure({"Bare uvicorn": plain.empty} | kinds)
        print(f"Memory grew by {megabytes(server) - before} MiB while it was asked")

    floor, empty = np.median(seconds["Bare uvicorn"]), np.median(seconds["Empty route"])
    print(f"{'':22}{'median ms':>10}{'p99 ms':>9}{'× bare':>9}{'× empty':>9}")
    for name, taken in seconds.items():
        median, tail = np.percentile(taken, [50, 99])
        ratios = f"{median / floor:9.1f}{median / empty:9.1f}"
        print(f"{name:22}{1000 * median:10.2f}{1000 * tail:9.2f}{ratios}")


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or [20_000, 200_000])
