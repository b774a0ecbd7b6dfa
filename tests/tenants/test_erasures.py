from contextlib import closing

import pytest
from pydantic import SecretStr
from sqlalchemy import make_url, text

from cfaas.runtime import housekeeping, storage
from cfaas.runtime.redaction import redactor
from cfaas_tenants import BrokenTrail, Missing, Stale, erasures, new_id, scrubbing
from tests.support.accounts import Account
from tests.support.api import eventually


def fitted(store):
    account = Account(store)
    account.upload(b"old table")
    contexts = account.store.contexts
    contexts.publish(contexts.stage_model(account.context, b"old model", 2), store.queue.claim(1))
    return account


def test_an_erasure_stops_the_answers_and_the_fit_that_were_under_way(store, blobs):
    account = fitted(store)
    contexts, debit = account.store.contexts, account.debit(20)
    account.upload(b"newer table")
    lease, staged = store.queue.claim(1), contexts.stage_model(account.context, b"newer model", 2)
    erasure = account.erase()
    with pytest.raises(Stale):
        account.charge(debit)
    assert account.finish(erasure).finished_at
    assert (blobs(), store.withdrawn([staged])) == ([b"kept"], {staged.object})
    with pytest.raises(Stale):
        contexts.publish(staged, lease)
    assert store.queue.claim(1).job.id == erasure.job_id


def test_another_replica_resumes_an_erasure_that_died_halfway(open_store, blobs, monkeypatch):
    account = fitted(open_store())
    answers = [account.charge(account.debit(20, f"try {n}")) for n in range(7)]
    erasure = account.erase()
    with pytest.raises(Missing):
        account.store.ledger.get(answers[0].id)
    monkeypatch.setattr(scrubbing, "BATCH", 3)
    handle = account.store
    next(scrubbing.scrub(handle._database, handle.audit, handle.id, redactor))
    handle.audit.verify()
    receipt = open_store().tenant(handle.id).erasures.finish(erasure, redactor)
    # The context's creation, its table and its model are on record too.
    assert (receipt.records, bool(receipt.finished_at), blobs()) == (7 + 3, True, [b"kept"])
    assert account.store.audit.verify().erased == 7 + 3


def test_an_erasure_leaves_other_contexts_and_tenants_alone(store, blobs):
    account, neighbour = fitted(store), fitted(store)
    answers = {one: one.charge(one.debit(20)) for one in (account, neighbour)}
    contexts = account.store.contexts
    account.upload(b"other table", account.create("other"))
    account.finish(contexts.delete(contexts.find("other")))
    assert blobs() == [b"old model"] * 2 + [b"old table"] * 2
    for one, answer in answers.items():
        assert one.store.ledger.get(answer.id).reply == b"reply"
        one.store.audit.verify()


def test_tidying_takes_what_a_crash_left_and_spares_a_write_under_way(store, blobs):
    account, gone = fitted(store), fitted(store)
    context = gone.context
    gone.finish(gone.store.delete())
    gone.store.contexts.stage_model(context, b"staged for nobody", 2)
    account.store.shelf.put(account.context.id, "table", 1, b"never committed")
    account.store.contexts.stage_model(account.context, b"staged", 2)
    housekeeping.tidy(store, audit_days=180)
    assert blobs() == [b"old model", b"old table", b"staged"]
    assert account.store.audit.verify().kept == 5
    housekeeping.tidy(store, audit_days=1e-9)
    assert account.store.audit.verify().kept == 0


def test_erasures_that_overlap_each_take_their_own_subject(store, connection):
    account = fitted(store)
    for name in (b"Adelaide", b"Brunhild", b"Clarence"):
        account.charge(account.debit(20, request=b'{"query": "%b"}' % name))
    account.erase(customer=["Adelaide"])
    account.finish(account.erase(customer=["Brunhild"]))
    records, _ = account.store.audit.page(None, 10, kind="counterfactual")
    kept = [(record.request, record.reply) for record in records]
    assert kept == [(None, None), (None, None), (b'{"query": "Clarence"}', b"")]
    account.store.audit.verify()
    edit = text("UPDATE records SET payload = digest WHERE id = :id")
    connection.execute(edit, {"id": records[2].id})
    with pytest.raises(BrokenTrail):
        account.store.audit.verify()


def test_erasures_that_wait_share_one_purge(store, monkeypatch):
    account, purges = Account(store), []
    monkeypatch.setattr(erasures, "PATIENCE_SECONDS", 0)
    waiting = [account.finish(account.store.contexts.delete(account.create("x"))) for _ in range(5)]
    monkeypatch.setattr(erasures, "PATIENCE_SECONDS", 30)
    monkeypatch.setattr(store._database, "purge", lambda: purges.append(1) or "rewritten")
    assert all(account.finish(erasure).finished_at for erasure in waiting)
    assert len(purges) == 1


def test_a_receipt_waits_for_a_transaction_that_can_still_see_the_rows(
    store, open_store, monkeypatch
):
    account = fitted(store)
    with open_store()._database.snapshot() as reader, monkeypatch.context() as hurried:
        hurried.setattr(erasures, "PATIENCE_SECONDS", 0.1)
        reader.exec_driver_sql("SELECT * FROM master_key").all()  # It locks no table of ours.
        erasure = account.finish(account.store.contexts.delete(account.context))
        assert erasure.finished_at is None
        assert "transaction that began before" in erasure.obstacle
    erasure = eventually(lambda: (found := account.finish(erasure)).finished_at and found)
    assert erasure.obstacle is None


@pytest.mark.parametrize("settings", ["real"], indirect=True)
def test_a_receipt_waits_for_a_role_that_may_vacuum(store, settings, connection, monkeypatch):
    monkeypatch.setattr(erasures, "PATIENCE_SECONDS", 0.3)
    role = new_id("role")
    connection.execute(text(f"CREATE ROLE {role} LOGIN PASSWORD 'secret'"))
    connection.execute(text(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}"))
    url = make_url(settings.database_url.get_secret_value()).set(username=role, password="secret")
    lesser = settings.model_copy(update={"database_url": SecretStr(url.render_as_string(False))})
    with closing(storage.open_store(lesser)) as theirs:
        account = Account(theirs)
        erasure = account.finish(account.store.contexts.delete(account.context))
    assert (erasure.finished_at, "owner" in erasure.obstacle) == (None, True)
    owners = store.tenant(account.store.id).erasures
    eventually(lambda: owners.finish(erasure, redactor).purge == "vacuumed")
