import pytest

from cfaas_tenants import Missing, Stale
from tests.support.accounts import Account


def publish(store, account, data):
    lease = store.queue.claim(1)
    contexts = account.store.contexts
    contexts.publish(contexts.stage_model(account.context, data, 2), lease)


def test_a_tenant_runs_one_job_at_a_time_and_does_not_hold_up_another(store):
    loud, quiet, late = Account(store), Account(store), Account(store)
    first = loud.upload()
    assert store.queue.claim(2).job.id == first
    loud.upload()
    second = quiet.upload()
    late.upload()
    assert store.queue.claim(2).job.id == second
    assert store.queue.claim(2) is None


def test_tenants_take_turns(store):
    served, waiting = Account(store), Account(store)
    served.upload()
    lease = store.queue.claim(1)
    served.upload()
    job = waiting.upload()
    store.queue.skip(lease)
    assert store.queue.claim(1).job.id == job


def test_an_erasures_job_waits_for_no_other_tenants_fit(store):
    slow, erasing = Account(store), Account(store)
    slow.upload()
    assert store.queue.claim(1)
    erasing.upload()
    assert store.queue.claim(1) is None
    job = erasing.erase().job_id
    assert store.queue.claim(1).job.id == job


def test_fits_that_fail_leave_few_tables_and_jobs(store, blobs, monkeypatch):
    monkeypatch.setattr("cfaas_tenants.jobs.KEPT_JOBS", 2)
    account = Account(store)
    first = account.upload(b"fitted")
    publish(store, account, b"model")
    for number in range(5):
        account.upload(b"table %d" % number)
        store.queue.fail(store.queue.claim(1), "bad", "No.")
    assert blobs() == [b"fitted", b"model", b"table 3", b"table 4"]
    with pytest.raises(Missing):
        account.store.jobs.get(first)


def test_a_lease_has_one_holder_until_it_is_released_or_lapses(store, open_store):
    ours, theirs = store.leases, open_store().leases
    assert [ours.hold("x", "a", 60), theirs.hold("x", "b", 60)] == [True, False]
    assert ours.hold("x", "a", -1)
    assert theirs.hold("x", "b", 60)
    ours.release("x", "a")
    assert not ours.hold("x", "a", 60)
    theirs.release("x", "b")
    assert ours.hold("x", "a", 60)


def test_changes_share_a_job_that_has_not_started(store):
    account = Account(store)
    assert account.upload() == account.upload()


def test_a_lapsed_lease_passes_to_another_worker_and_the_first_cannot_publish(store):
    account = Account(store)
    job = account.upload()
    store.queue.lease_seconds = -1
    lost = store.queue.claim(1)
    store.queue.lease_seconds = 60
    assert store.queue.claim(1).job.id == job
    contexts = account.store.contexts
    with pytest.raises(Stale):
        contexts.publish(contexts.stage_model(account.context, b"late", 2), lost)
    assert account.context.model_version == 0


def test_three_crashes_fail_a_job_but_orderly_stops_do_not(store):
    account = Account(store)
    job = account.upload()
    for give_up in [store.queue.release] * 4 + [store.queue.abandon] * 3:
        give_up(store.queue.claim(1))
    assert store.queue.claim(1) is None
    assert account.store.jobs.get(job).error_code == "interrupted"


def test_publishing_ends_the_job_and_keeps_one_earlier_model(store, blobs):
    account = Account(store)
    for number in (b"1", b"2", b"3"):
        job = account.upload(b"table " + number)
        publish(store, account, b"model " + number)
    assert account.store.jobs.get(job).state == "done"
    contexts = account.store.contexts
    assert contexts.read(contexts.model(account.context)) == b"model 3"
    assert blobs() == [b"model 2", b"model 3", b"table 3"]


def test_an_old_model_is_listed_until_its_one_refit_is_queued(store):
    account = Account(store)
    contexts = account.store.contexts
    account.upload()
    contexts.publish(contexts.stage_model(account.context, b"model", 1), store.queue.claim(1))
    (model,) = store.models_before(2)
    assert store.models_before(1) == store.latest_models(2, 10) == []
    assert [contexts.refit(model), contexts.refit(model)] == [True, False]
    assert store.models_before(2) == []
    assert store.queue.unfinished()["queued"] == 1
