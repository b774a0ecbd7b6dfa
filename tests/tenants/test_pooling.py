"""PostgreSQL's connections: behind PgBouncer in transaction mode, after a cut, and their number."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest
from pydantic import SecretStr
from sqlalchemy import text

from cfaas_tenants import StoreUnavailable
from tests.support.accounts import Account
from tests.support.api import eventually
from tests.support.stores import pgbouncer

pytestmark = pytest.mark.parametrize("settings", ["real"], indirect=True)

OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"


def test_the_store_works_behind_pgbouncer_and_leaves_nothing_on_its_connections(
    open_store, settings, postgres
):
    with pgbouncer(postgres, settings.database_url.get_secret_value(), connections=2) as url:
        smallest = {"database_pool_size": 1, "database_pool_overflow": 0}
        stores = [open_store(database_url=SecretStr(url), **smallest) for _ in range(3)]

        def work(store):
            account = Account(store)
            account.upload()
            for _ in range(12):  # The driver would prepare a statement at its sixth use.
                account.charge(account.debit(20))
            return account

        with ThreadPoolExecutor(3) as threads:
            accounts = list(threads.map(work, stores))
        assert [account.store.get().spent for account in accounts] == [240] * 3
        erasure = accounts[0].erase()
        assert eventually(lambda: accounts[0].finish(erasure).purge) == "vacuumed"
        # Each open transaction holds one of the pooler's connections.
        with psycopg.connect(url) as one, psycopg.connect(url) as other:
            for connection in (one, other):
                assert connection.execute("SHOW lock_timeout").fetchone() == ("0",)


def test_a_purge_writes_the_tables_anew(store, connection):
    file = text("SELECT pg_relation_filenode('contexts')")
    account, before = Account(store), connection.scalar(file)
    erasure = account.store.contexts.delete(account.context)
    eventually(lambda: account.finish(erasure).finished_at)
    assert connection.scalar(file) != before


def test_a_connection_that_was_cut_while_idle_fails_no_request(store, connection):
    account = Account(store)
    assert any(connection.scalars(text(f"SELECT pg_terminate_backend(pid, 5000) {OTHERS}")).all())
    assert account.context.name == "shop"


def test_a_process_opens_no_more_connections_than_it_is_given(open_store, monkeypatch):
    database = open_store(database_pool_size=2, database_pool_overflow=1)._database
    monkeypatch.setattr(database._engine.pool, "_timeout", 0.01)
    with ExitStack() as held:
        for _ in range(3):
            held.enter_context(database.read())
        with pytest.raises(StoreUnavailable):
            held.enter_context(database.read())


def test_a_database_that_is_read_only_is_not_ready(store, connection):
    store.ping()
    name = connection.scalar(text("SELECT current_database()"))
    connection.execute(text(f"ALTER DATABASE {name} SET default_transaction_read_only = on"))
    connection.execute(text(f"SELECT pg_terminate_backend(pid, 5000) {OTHERS}"))
    with pytest.raises(StoreUnavailable, match="read-only"):
        store.ping()
