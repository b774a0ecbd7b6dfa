import pytest

from cfaas_tenants import Stale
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
    contexts.replace_table(account.context, b"table", 1)
    contexts.publish(contexts.stage_model(account.context, b"model", 1), store.queue.claim(1))
    (model,) = store.models_before(2)
    assert store.models_before(1) == store.latest_models(2, 10) == []
    assert [contexts.refit(model), contexts.refit(model)] == [True, False]
    assert store.models_before(2) == []
    assert store.queue.unfinished()["queued"] == 1
