import time

import pytest

from cfaas_tenants import Arrival, MemoryChange, NewTable, QuotaExceeded, Stale, new_id
from tests.support.accounts import Account


@pytest.fixture
def account(store):
    account = Account(store)
    account.upload()
    return account


def append(account, data, debit=None, max_bytes=100):
    arrival = Arrival(NewTable(data, 2), [{"of": data.decode()}], MemoryChange(""), 10, max_bytes)
    debit = debit or account.debit(1)
    return account.store.streams.append(arrival, debit, new_id("ans"), lambda _: b"reply")


def stored(account):
    tenant, context = account.store, account.context
    alerts = tenant.alerts.page(context.id, None, None, 10, False)
    segments = [one.data for one in tenant.streams.segments(context, 0)]
    return segments, [one.body["of"] for one in alerts], tenant.get().spent


def test_rows_alerts_and_the_charge_are_stored_together_or_not_at_all(account):
    late = account.debit(1)
    first = append(account, b"a", account.debit(1, "key"))
    assert append(account, b"a", account.debit(1, "key")) == first
    with pytest.raises(Stale):
        append(account, b"b", late)
    with pytest.raises(QuotaExceeded):
        append(account, b"c", max_bytes=len(b"table" + b"a"))
    append(account, b"d")
    assert stored(account) == ([b"a", b"d"], ["a", "d"], 2)
    assert account.store.audit.verify()


def test_segments_last_until_a_model_that_was_fitted_on_them_answers(account, store):
    contexts, ours = account.store.contexts, [(account.store.id, account.context.id)]
    append(account, b"a")
    before = account.context
    append(account, b"b")
    contexts.compact(before, NewTable(b"table and a", 3))
    with pytest.raises(Stale):
        account.upload(context=before)
    assert account.context.revision == before.revision
    assert (account.store.streams.backlog(account.context).rows, store.behind(0)) == (2, ours)

    model = contexts.stage_model(account.context, b"model", 1)
    contexts.publish(model, store.queue.claim(1))
    assert stored(account)[0] == [b"b"]
    assert (store.behind(0), store.behind(time.time() + 1)) == ([], ours)
    account.erase()
    assert stored(account)[:2] == ([], [])


def test_rows_that_overtake_an_upload_are_neither_stranded_nor_rolled_back(account):
    before = account.context
    append(account, b"a")
    with pytest.raises(Stale):
        account.upload(context=before, reshapes=True)
    account.upload(context=before, keeps={"table": {}})
    assert account.store.streams.backlog(account.context).rows == 2
    assert account.store.previous.of(account.context) == {}
