"""What an answer adds to the audit trail, and what the indexes for its searches cost."""

import secrets
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.testclient import TestClient

from benchmarks.timing import medians
from cfaas.api import create_app
from cfaas.runtime.service import Service
from cfaas.runtime.storage import open_store, sqlite_file
from cfaas.settings import Settings
from cfaas_tenants import new_id
from tests.support.accounts import Account
from tests.support.api import ADMIN_KEY, Api, ok

EVENTS, RECORDS, PAYLOAD = 100, 5_000, 2_000
INDEXES = ("time", "key", "kind", "context", "trace")


def answers(folder: Path) -> None:
    """The growth of `audit_bytes`, on a table of 240 days."""
    service = Service.in_process(Settings(data_dir=folder, admin_key=ADMIN_KEY))
    with TestClient(create_app(service)) as http:
        tenant = Api(http, ADMIN_KEY).new_tenant().load()

        def measure() -> None:
            for form in ("delta", "full"):
                before = tenant.get("/v1/usage")["audit_bytes"]
                cited = len(tenant.ask(output_format=form)["anchors"])
                grown = tenant.get("/v1/usage")["audit_bytes"] - before
                print(f"{form}, citing {cited} events: {grown:,} bytes", flush=True)

        measure()
        for number in range(EVENTS):
            day = str(date(2024, 1, 2) + timedelta(2 * number))
            event = {"name": f"fair {number}", "start": day, "end": day, "shape": "spike"}
            ok(declared := tenant.call("POST", "/v1/contexts/shop/anchors", event))
        tenant.finish(declared)
        measure()


def _charge(account: Account, count: int) -> None:
    debit = account.debit(0, request=b"")
    commits = [
        account.store.ledger.charge(
            replace(debit, trace_id=secrets.token_hex(16)), new_id("ans"), bytes(PAYLOAD)
        )
        for _ in range(count)
    ]
    for commit in commits:
        commit.result()


def indexes(folder: Path) -> None:
    """SQLite's pages for each record, and the time of a commit, with and without the indexes."""
    commits = {}
    for name, dropped in [("with", ()), ("without", INDEXES)]:
        settings = Settings(data_dir=folder / name).prepared()
        (store := open_store(settings)).migrate()
        with closing(sqlite3.connect(sqlite_file(settings))) as database:
            for index in dropped:
                database.execute(f"DROP INDEX records_by_{index}")
            _charge(account := Account(store), RECORDS)
            pages = "SELECT name, sum(pgsize) FROM dbstat WHERE name LIKE '%records%' GROUP BY name"
            sizes = {table: size / RECORDS for table, size in database.execute(pages)}
        print(
            f"{name} the indexes, a payload of {PAYLOAD:,} bytes takes {sizes.pop('records'):,.0f}"
            f" in its table and {sum(sizes.values()):,.0f} in indexes, and is counted as"
            f" {account.store.get().audit_bytes / RECORDS:,.0f}"
        )
        commits[name] = partial(_charge, account, 1)
    taken = medians(commits, rounds=30)
    print(f"A lone commit takes {taken['with'] / taken['without']:.2f} times as long with them")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        indexes(Path(scratch))
        answers(Path(scratch, "service"))
