"""A stream on a real server: `python -m benchmarks.streams [ROWS]`, and `… operations [DATA]`."""

import json
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.large import CHAIN, DAYS, chain, chain_question
from benchmarks.serving import Connection
from benchmarks.timing import timed
from cfaas.runtime.refreshing import GROWTH
from tests.support.api import Api, eventually, ok
from tests.support.server import Server

SMALL, BATCH, SECONDS, WEEKS = 20_000, 100, 20, 12


class Feed:
    """A context of that many rows, and the rows that follow them."""

    def __init__(self, tenant: Api, rows: int, more: int) -> None:
        self.tenant, self.name = tenant, str(rows)
        stores = round(rows / DAYS)
        table = chain(rows, DAYS + more // stores + 2)
        self.rest, self._starts = table.slice(stores * DAYS), count(0, BATCH)
        tenant.load(self.name, CHAIN, table.head(stores * DAYS).write_csv().encode())

    def batch(self) -> pl.DataFrame:
        return self.rest.slice(next(self._starts), BATCH)

    def send(self, rows: pl.DataFrame) -> tuple[dict[str, Any], float]:
        path = f"/v1/contexts/{self.name}/stream"
        reply, seconds = timed(self.tenant.call, "POST", path, rows.write_ndjson().encode())
        return ok(reply), seconds

    def answered(self, version: int) -> float:
        """The seconds until answers include that batch."""

        def includes() -> bool:
            status = self.tenant.get(f"/v1/contexts/{self.name}")["status"]
            return bool(status["answering_data_version"] >= version)

        return timed(eventually, includes, 1200, 0.05)[1]


def paced(feed: Feed, rows_a_second: float, seconds: float) -> Iterator[float]:
    """Each batch's time from when it was due, so that a slow reply counts against the next."""
    start = time.perf_counter()
    for due in np.arange(0, seconds, BATCH / rows_a_second):
        time.sleep(max(start + due - time.perf_counter(), 0))
        feed.send(feed.batch())
        yield time.perf_counter() - start - due


def appends(feed: Feed) -> None:
    seconds, lags = [], []
    for _ in range(4):
        reply, took = feed.send(feed.batch())
        seconds.append(took)
        lags.append(feed.answered(reply["data_version"]))
    print(
        f"{feed.name} rows: {BATCH} more in {1000 * np.median(seconds[1:]):.0f} ms, and in answers"
        f" after {np.median(lags[1:]):.1f} s. The first batch took {seconds[0]:.1f} s",
        flush=True,
    )


def alert_against_refit(feed: Feed) -> None:
    rows = feed.batch()
    reply, alerted = feed.send(rows.with_columns(rows["units"].scatter(0, rows["units"][0] * 4)))
    assert reply["alerts"]
    feed.answered(reply["data_version"])
    table = feed.batch().write_csv().encode()
    refit = timed(lambda: feed.tenant.finish(feed.tenant.upload(table, feed.name, "POST")))[1]
    print(f"An alert in {1000 * alerted:.0f} ms; append and refit in {refit:.1f} s", flush=True)


def under_load(feed: Feed, asker: Connection) -> None:
    rng, ended = np.random.default_rng(0), threading.Event()

    def ask() -> float:
        time.sleep(0.02)
        return asker.answer(feed.name, chain_question(rng))

    def answers() -> list[float]:
        return [ask() for _ in iter(ended.is_set, True)]

    quiet = np.median([ask() for _ in range(200)])
    end, batches = time.perf_counter() + SECONDS, 0
    while time.perf_counter() < end:
        feed.send(feed.batch())
        batches += 1
    most = batches * BATCH / SECONDS
    with ThreadPoolExecutor(1) as thread:
        beside = thread.submit(answers)
        late = np.quantile([*paced(feed, most / 2, SECONDS)], 0.99)
        ended.set()
    slowed = np.median(beside.result()) / quiet
    print(
        f"Saturation: {most:,.0f} rows a second. At half of it, 99% are scored within {late:.2f} s,"
        f" and answers take {slowed:.2f} times their {1000 * quiet:.1f} ms",
        flush=True,
    )


def operations(tenant: Api, folder: Path) -> None:
    """The last weeks of Seoul's bike rentals arrive a day at a time."""
    table = pl.read_csv(folder / "data.csv", infer_schema=False)
    past, path = table.height - 168 * WEEKS, "/v1/contexts/bikes"
    spec = json.loads((folder / "spec.json").read_text())
    tenant.load("bikes", spec, table.head(past).write_csv().encode())

    def no_fit_is_due() -> bool:
        """In life, a fit ends long before the next day's rows."""
        status = tenant.get(path)["status"]
        return bool(status["streamed_rows"] <= GROWTH * status["rows"])

    for rows in table.slice(past).iter_slices(24):
        ok(tenant.call("POST", f"{path}/stream", rows.write_ndjson().encode()))
        eventually(no_fit_is_due, 1200, 0.5)
    tenant.finish(tenant.upload(table.tail(24).write_csv().encode(), "bikes", "POST"))
    alerts = pl.DataFrame(tenant.get(f"{path}/alerts", limit=1000)["items"])
    print(alerts.select("status", "summary").write_csv())
    print(f"In {WEEKS} weeks:", dict(alerts.group_by("kind", "status").len().rows_by_key("status")))


def main(arguments: list[str]) -> None:
    with ExitStack() as stack:
        server = Server(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback(server.stop)
        tenant = server.operator.new_tenant(credits=10**9)
        if arguments[:1] == ["operations"]:
            return operations(tenant, Path(*arguments[1:] or ["../shared"], "jobs/operations"))
        small = Feed(tenant, SMALL, 150_000)
        appends(small)
        alert_against_refit(small)
        under_load(small, Connection(server.port, tenant.key))
        return appends(Feed(tenant, int(arguments[0]) if arguments else 2_000_000, 10 * BATCH))


if __name__ == "__main__":
    main(sys.argv[1:])
