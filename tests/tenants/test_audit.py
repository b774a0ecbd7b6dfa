import re
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from sqlalchemy import event, text

from cfaas_tenants import (
    Actor,
    BrokenTrail,
    Identity,
    LastAdminKey,
    Missing,
    Stale,
    StoreUnavailable,
)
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


def test_a_search_pages_through_all_that_match_though_clocks_disagree(store, connection):
    audit = (account := with_answers(store, 6)).store.audit
    connection.execute(text("UPDATE records SET created_at = (position * 5) % 7"))
    whole = audit.page(None, 100)[0]
    expected = sorted((one.header.created_at, one.position) for one in whole)
    for search in [{}, {"key_ids": ["system", account.key.id]}]:
        for newest_first in (False, True):
            seen, more = [], True
            while more:
                after = seen[-1].id if seen else None
                found, more = audit.page(
                    after, 2, newest_first=newest_first, since=1, until=5, **search
                )
                seen += found
            places = [(one.header.created_at, one.position) for one in seen]
            wanted = [place for place in expected if 1 <= place[0] <= 5]
            assert places == (wanted[::-1] if newest_first else wanted)


LONG = 20_000
_LENGTHEN = f"""
    INSERT INTO records (tenant_id, position, id, kind, key_id, context_id, trace_id, charged,
        remaining, created_at, digest, link)
    WITH RECURSIVE numbers(n) AS (SELECT 10 UNION ALL SELECT n + 1 FROM numbers WHERE n < {LONG})
    SELECT tenant_id, n, 'ans_' || n, 'kind' || n % 401, 'key' || n % 409, 'ctx' || n % 419,
        'trace' || n, 0, 0, n, digest, link
    FROM numbers, records WHERE position = 1
"""


def work_of(connection, statement, parameters):
    """SQLite's instructions in tens, or the rows that PostgreSQL's plan passes through."""
    if connection.dialect.name == "sqlite":
        steps, driver = [], connection.connection.driver_connection
        driver.set_progress_handler(lambda: steps.append(1), 10)
        driver.execute(statement, parameters).fetchall()
        return len(steps)
    plan = connection.exec_driver_sql(f"EXPLAIN ANALYZE {statement}", parameters).scalars()
    return sum(map(int, re.findall(r"(?:actual \S+ rows=|Filter: )(\d+)", "\n".join(plan))))


def test_no_search_scans_the_trail(store, connection):
    audit, sent = Account(store).store.audit, []
    connection.execute(text(_LENGTHEN))
    if connection.dialect.name == "postgresql":
        connection.execute(text("ANALYZE records"))  # As autovacuum would.
    event.listen(store._database._engine, "before_cursor_execute", lambda *its: sent.append(its))
    fields = [{"kind": "kind7"}, {"key_ids": ["key7", "key8"]}, {"key_id": "key7"}]
    fields += [{"context_id": "ctx7"}, {"trace_id": "trace7"}, {"kind": "none"}, {}]
    dates = [{}, {"since": 15_000}, {"until": 5_000}, {"since": 100, "until": LONG - 100}]
    for field, days, after, newest_first in product(
        fields, dates, [None, "ans_10000"], [False, True]
    ):
        sent.clear()
        audit.page(after, 10, newest_first=newest_first, through=LONG, **field, **days)
        work = [work_of(connection, *its[2:4]) for its in sent if "FROM records" in its[2]]
        assert work
        assert sum(work) < LONG / 20, (field, days, after, newest_first)


def test_two_admins_cannot_revoke_each_other_at_once(open_store):
    account = Account(open_store())
    second, _ = account.store.keys.create("second", "admin")
    replicas = [account.store.keys, open_store().tenant(account.store.id).keys]
    with ThreadPoolExecutor(2) as pool:
        tries = [
            pool.submit(keys.revoke, key.id, keep_an_admin=True)
            for keys, key in zip(replicas, (account.key, second), strict=True)
        ]
    assert {type(one.exception()) for one in tries} == {type(None), LastAdminKey}


def test_a_key_that_expires_during_a_question_is_not_charged(store):
    account = Account(store)
    account.key, _ = account.store.keys.create("late", "viewer", time.time() - 1)
    with pytest.raises(Stale):
        account.charge(account.debit(20))


def test_a_person_is_one_row_and_their_expired_sessions_go(store, connection):
    tenant, identity = Account(store).store, Identity("issuer", "subject", "Analyst")
    person = tenant.people.admit(identity, "viewer")
    for seconds in (-1, -1, 60):
        session, secret = tenant.people.sign_in(identity, "admin", seconds)
    assert connection.scalar(text("SELECT count(*) FROM keys")) == 3
    assert (store.find_key(secret)[0], session.person_id) == (session, person.id)
    assert tenant.keys.named("analyst") == [person.id]
    with pytest.raises(Missing):
        Account(store).store.people.sign_out(person.id)
    tenant.people.sign_out(person.id)
    assert store.find_key(secret) is None
    assert tenant.audit.verify().length == 8
