import time

import pytest
from sqlalchemy import text

from cfaas_tenants import Actor, BrokenTrail, StoreUnavailable
from cfaas_tenants.schema import metadata
from tests.support.accounts import Account

OLD, NEW = "o" * 32, "n" * 32

# An account starts with 3 records, and these tests add 4 answers.
TAMPERINGS = [
    "UPDATE records SET charged = 0 WHERE {own} AND position = 5",
    "UPDATE records SET key_id = 'system' WHERE {own} AND position = 5",
    "UPDATE records SET created_at = created_at - 1 WHERE {own} AND position = 5",
    "UPDATE records SET payload = NULL WHERE {own} AND position = 5",
    "UPDATE records SET payload = digest WHERE {own} AND position = 5",
    "UPDATE records SET kind = 'rows.erased' WHERE {own} AND position = 7",
    "UPDATE records SET position = 8 WHERE {own} AND position = 7",
    "DELETE FROM records WHERE {own} AND position = 1",
    "DELETE FROM records WHERE {own} AND position = 5",
    "DELETE FROM records WHERE {own} AND position = 7",
    "DELETE FROM records WHERE {own} AND position = 7;"
    "UPDATE tenants SET trail_length = 6 WHERE id = '{id}'",
    "DELETE FROM records WHERE {own}",
    "DELETE FROM contexts WHERE {own}",
]


def with_answers(store, count=4):
    account = Account(store)
    for _ in range(count):
        account.charge(account.debit(20))
    return account


def test_every_kind_of_edit_or_gap_is_found(store, connection):
    for tampering in TAMPERINGS:
        audit = (account := with_answers(store)).store.audit
        assert audit.verify().length == 7
        own = f"tenant_id = '{account.store.id}'"
        for statement in tampering.format(own=own, id=account.store.id).split(";"):
            assert connection.execute(text(statement)).rowcount
        with pytest.raises(BrokenTrail):
            audit.verify()


def test_contents_are_sealed_at_rest(store, connection):
    account = with_answers(store, 1)
    (record,), _ = account.store.audit.page(None, 1, newest_first=True)
    assert (record.request, record.reply) == (b"question", b"reply")
    payloads = b"".join(connection.scalars(text("SELECT payload FROM records")))
    assert b"question" not in payloads
    assert b"shop" not in payloads


def test_expiry_keeps_the_chain_and_will_not_carry_away_an_edit(store, connection):
    account = with_answers(store)
    audit, cut = account.store.audit, time.time()
    account.charge(account.debit(20))
    head = audit.verify().head
    assert audit.expire(cut) == 7
    assert (audit.verify().kept, audit.verify().head) == (1, head)
    connection.execute(text("UPDATE records SET charged = 1"))
    with pytest.raises(BrokenTrail):
        audit.expire(time.time())
    assert len(audit.page(None, 10)[0]) == 1


def test_a_rotation_reaches_a_running_replica_and_retires_the_old_key(open_store, tmp_path):
    (file := tmp_path / "keys").write_text(OLD)
    given = {"master_key": None, "master_key_file": file}
    account = with_answers(open_store(**given))
    file.write_text(f"{NEW}\n{OLD}")
    assert open_store(**given).rotate_master_key() == 1
    file.write_text(NEW)
    account.charge(account.debit(20))
    assert open_store(**given).tenant(account.store.id).audit.verify().length == 8
    file.write_text(OLD)
    with pytest.raises(StoreUnavailable, match="another master key"):
        open_store(**given)


def test_a_refusal_made_before_an_erasure_and_written_after_it_is_empty(store):
    account = Account(store)
    account.upload()
    before, refuse = account.context, account.store.ledger.refuse
    assert refuse(Actor(), before, b"about Ada", b"no").result().request == b"about Ada"
    account.erase(before)
    assert refuse(Actor(), before, b"about Ada", b"no").result().request == b""


def test_refusals_past_the_days_allowance_are_only_counted(store, monkeypatch):
    monkeypatch.setattr("cfaas_tenants.account.REFUSALS_A_DAY", 4)
    account = Account(store)
    kept = [account.store.ledger.refuse(Actor(), None, b"", b"").result() for _ in range(7)]
    assert (kept.count(None), account.store.get().unrecorded_refusals) == (3, 3)


def test_the_trails_bytes_are_counted_up_and_down(store):
    account = with_answers(store)
    counted = account.store.get().audit_bytes
    account.store.audit.recount()
    assert account.store.get().audit_bytes == counted > 0
    account.store.audit.expire(time.time())
    account.store.audit.recount()
    assert account.store.get().audit_bytes == 0


def test_every_table_that_holds_users_data_is_under_a_tenant():
    free = {table.name for table in metadata.sorted_tables if "tenant_id" not in table.c}
    assert free == {"tenants", "master_key", "leases"}
