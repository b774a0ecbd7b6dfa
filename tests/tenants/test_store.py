import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from cfaas_tenants import Missing, Stale, StoreError
from cfaas_tenants.schema import metadata
from tests.support.accounts import Account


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
        account.store.contexts.replace_table(outdated, b"second", 1)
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
    assert account.store.erasures.finish(account.store.delete()).finished_at
    assert store.find_key(account.secret) is None
    assert store.queue.claim(1) is None
    assert blobs() == []
