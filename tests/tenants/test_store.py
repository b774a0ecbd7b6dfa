import pickle
import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from cfaas_tenants import Damaged, Missing, QuotaExceeded, Stale, StoreError, StoreUnavailable
from cfaas_tenants.schema import metadata
from cfaas_tenants.shelf import KEY
from tests.support.accounts import Account

MIGRATE = """
import pickle, sys
import cfaas_tenants.migrations
from cfaas.settings import Settings
from cfaas.runtime.storage import open_store
print("ready", flush=True)
open_store(Settings(**pickle.load(sys.stdin.buffer))).migrate()
"""


def test_the_migrations_build_the_declared_schema(connection):
    assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_newer_store_is_refused(store, connection):
    connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer"):
        store.migrate()


def test_a_secret_is_in_no_row(store, connection):
    account = Account(store)
    stored = repr([connection.execute(table.select()).all() for table in metadata.sorted_tables])
    assert account.key.id in stored
    assert account.secret not in stored


def test_a_write_from_an_outdated_read_leaves_nothing(store, blobs):
    account = Account(store)
    outdated = account.context
    account.upload(b"first")
    with pytest.raises(Stale):
        account.upload(b"second", outdated)
    assert blobs() == [b"first"]


def test_a_handle_cannot_reach_another_tenants_things(store):
    ours, theirs = Account(store), Account(store)
    job = ours.upload()
    for reach in [
        lambda: theirs.store.jobs.get(job),
        lambda: theirs.store.contexts.get(ours.context.id),
        lambda: theirs.store.contexts.read(ours.store.contexts.table(ours.context)),
        lambda: theirs.store.keys.revoke(ours.key.id),
    ]:
        with pytest.raises(Missing):
            reach()


def test_deleting_a_tenant_takes_its_keys_jobs_and_files(store, blobs):
    account = Account(store)
    account.upload()
    assert account.finish(account.store.delete()).finished_at
    assert store.find_key(account.secret) is None
    assert store.queue.claim(1) is None
    assert blobs() == []


def test_a_table_past_the_quota_of_bytes_is_refused_but_one_may_be_replaced(store, blobs):
    account = Account(store)
    contexts = account.store.contexts
    other = account.create("other")
    for data in (b"123456", b"1234567"):
        account.upload(data, max_bytes=10)
    with pytest.raises(QuotaExceeded):
        account.upload(b"abcd", other, max_bytes=10)
    assert (contexts.find("other").table_version, b"abcd" in blobs()) == (0, False)


def test_users_text_stays_text(store, objects):
    account = Account(store)
    names = ["../../x", "'; DROP TABLE keys; --", "%s %(a)s ? :b", "风电场A"]
    for name in names:
        account.upload(context=account.create(name, {"note": name + "\0"}))
    assert [context.name for context in account.store.contexts.page(None, 10)] == ["shop", *names]
    assert [bool(KEY.fullmatch(key)) for key in objects.under("")] == [True] * 4
    for look_up in (account.store.jobs.get, account.store.ledger.get, account.store.keys.revoke):
        with pytest.raises(Missing):
            look_up("a\0b")


@pytest.mark.parametrize("kind", ["table", "model"])
def test_an_object_that_has_changed_is_never_returned(store, objects, kind):
    account = Account(store)
    shelf = account.store.shelf
    key = shelf.put(account.context.id, kind, 1, b"as written")
    assert shelf.get(key) == b"as written"
    for changed in (b"as wrItten", b"as writ", b""):
        objects.put(key, changed)
        with pytest.raises(Damaged):
            shelf.get(key)


def test_a_prefix_is_whole_names(objects):
    for key in ("a/b/one", "a/bc/two"):
        objects.put(key, key.encode())
    assert (objects.under("a/b"), objects.get("a/b/one")) == (["a/b/one"], b"a/b/one")
    for _ in range(2):
        objects.delete("a/b/one")
    with pytest.raises(Missing):
        objects.get("a/b/one")


def test_replicas_that_start_together_migrate_once(open_store, settings):
    command = [sys.executable, "-c", MIGRATE]
    fields = {name: value for name, value in settings if value is not None}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        pickle.dump(fields, other.stdin)
        other.stdin.flush()
        store = open_store()
    assert other.returncode == 0
    assert Account(store).store.audit.verify().length == 3


def test_a_refusal_by_the_bucket_does_not_quote_its_secret(seaweed):
    with pytest.raises(StoreUnavailable) as refusal:
        seaweed.objects("any", secret="a-wrong-secret").put("key", b"data")
    assert "a-wrong-secret" not in str(refusal.value)
