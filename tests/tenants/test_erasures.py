import pytest

from cfaas.runtime import housekeeping
from cfaas_tenants import Missing, Stale, erasures
from tests.support.accounts import Account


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
    erasure = contexts.erase_rows(account.context, b"kept", 1, 1)
    with pytest.raises(Stale):
        account.charge(debit)
    assert account.store.erasures.finish(erasure).finished_at
    assert (blobs(), store.withdrawn([staged])) == ([b"kept"], {staged.object})
    with pytest.raises(Stale):
        contexts.publish(staged, lease)
    assert store.queue.claim(1).job.id == erasure.job_id


def test_another_replica_resumes_an_erasure_that_died_halfway(open_store, blobs, monkeypatch):
    account = fitted(open_store())
    answers = [account.charge(account.debit(20, f"try {n}")) for n in range(7)]
    erasure = account.store.contexts.erase_rows(account.context, b"kept", 1, 1)
    with pytest.raises(Missing):
        account.store.ledger.get(answers[0].id)
    monkeypatch.setattr(erasures, "BATCH", 3)
    assert account.store.erasures._scrub_batch(erasure)
    monkeypatch.setattr(housekeeping, "RESUME_SECONDS", 0)
    housekeeping.resume_erasures(open_store())
    receipt = account.store.erasures.get(erasure.id)
    # The context's creation, its table and its model are on record too.
    assert (receipt.records, bool(receipt.finished_at), blobs()) == (7 + 3, True, [b"kept"])
    assert account.store.audit.verify().erased == 7 + 3


def test_an_erasure_leaves_other_contexts_and_tenants_alone(store, blobs):
    account, neighbour = fitted(store), fitted(store)
    answers = {one: one.charge(one.debit(20)) for one in (account, neighbour)}
    contexts = account.store.contexts
    contexts.create("other", {}, quota=2)
    contexts.replace_table(contexts.find("other"), b"other table", 1)
    account.store.erasures.finish(contexts.delete(contexts.find("other")))
    assert blobs() == [b"old model"] * 2 + [b"old table"] * 2
    for one, answer in answers.items():
        assert one.store.ledger.get(answer.id).reply == b"reply"
        one.store.audit.verify()


def test_tidying_takes_what_a_crash_left_and_spares_a_write_under_way(store, blobs):
    account, gone = fitted(store), fitted(store)
    context = gone.context
    gone.store.erasures.finish(gone.store.delete())
    gone.store.contexts.stage_model(context, b"staged for nobody", 2)
    account.store.shelf.put(account.context.id, "table", 1, b"never committed")
    account.store.contexts.stage_model(account.context, b"staged", 2)
    housekeeping.tidy(store, audit_days=180)
    assert blobs() == [b"old model", b"old table", b"staged"]
    assert account.store.audit.verify().kept == 5
    housekeeping.tidy(store, audit_days=1e-9)
    assert account.store.audit.verify().kept == 0


def test_a_receipt_waits_for_a_reader_that_still_sees_the_rows(store, open_store):
    account = fitted(store)
    with open_store()._database.snapshot() as reader:
        reader.exec_driver_sql("SELECT * FROM contexts").all()
        erasure = account.store.contexts.delete(account.context)
        assert account.store.erasures.finish(erasure).finished_at is None
    assert account.store.erasures.finish(erasure).finished_at
