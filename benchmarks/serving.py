"""Latency over HTTP on the solar plant, as ratios from one run.

    python -m benchmarks.serving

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
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.server import Server

ROUNDS, WARM_UP, REPEATS = 60, 5, 20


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

    def answer(self, method: str, tilt: float) -> float:
        change = {"tilt": {"shift": tilt}}
        question = {"business_context": "solar", "intervention": change, "method": method}
        body, headers = json.dumps(question).encode(), {"Authorization": f"Bearer {self._key}"}
        seconds, reply = self._timed("POST", "/v1/counterfactuals", body, headers)
        if json.loads(reply).get("method") != ("exact" if method == "exact" else "jacobian"):
            raise SystemExit(f"Not the answer that was to be measured: {reply!r}")
        return seconds

    def _timed(
        self, verb: str, path: str, body: bytes | None, headers: dict[str, str]
    ) -> tuple[float, bytes]:
        start = time.perf_counter()
        self._http.request(verb, path, body, headers)
        reply = self._http.getresponse().read()
        return time.perf_counter() - start, reply


def measure(plain: Connection, service: Connection) -> dict[str, list[float]]:
    rng = np.random.default_rng(0)
    kinds = {
        "Bare uvicorn": plain.empty,
        "Empty route": service.empty,
        "Jacobian answer": lambda: service.answer("auto", rng.uniform(-3, 3)),
        "Exact answer": lambda: service.answer("exact", rng.uniform(-3, 3)),
    }
    seconds = defaultdict(list)
    for turn in range(WARM_UP + ROUNDS):
        for name, request in kinds.items():
            taken = [request() for _ in range(REPEATS)]
            seconds[name] += taken if turn >= WARM_UP else []
    return seconds


def main() -> None:
    plant = files("cfaas") / "examples" / "solar"
    with ExitStack() as stack:
        server = Server(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback(server.stop)
        tenant = server.operator.new_tenant(credits=10**9)
        tenant.load("solar", (plant / "spec.json").read_bytes(), (plant / "data.csv").read_bytes())
        plain = Connection(stack.enter_context(bare_uvicorn()))
        seconds = measure(plain, Connection(server.port, tenant.key))

    floor, empty = np.median(seconds["Bare uvicorn"]), np.median(seconds["Empty route"])
    print(f"{'':16}{'median ms':>10}{'p99 ms':>9}{'× bare':>9}{'× empty':>9}")
    for name, taken in seconds.items():
        median, tail = np.percentile(taken, [50, 99])
        ratios = f"{median / floor:9.1f}{median / empty:9.1f}"
        print(f"{name:16}{1000 * median:10.2f}{1000 * tail:9.2f}{ratios}")


if __name__ == "__main__":
    main()
