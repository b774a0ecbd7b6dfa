import time
from dataclasses import replace

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from cfaas.schemas.accounts import TenantChange
from cfaas.usecases.accounts import change_tenant
from cfaas_tenants import Missing, Shortfall, Stale, new_id
from tests.support.accounts import Account


def test_the_bucket_follows_a_model_that_ticks_each_second(store, monkeypatch):
    clock = [1e9]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    sizes, rates = st.integers(0, 200), st.integers(0, 20)

    class Bucket(RuleBasedStateMachine):
        @initialize(size=sizes, rate=rates)
        def open(self, size, rate):
            self.account = Account(store, credits=size, refill_per_second=rate)
            self.size, self.rate, self.balance = size, rate, size
            self.charges, self.keyed = [], {}

        @rule(seconds=st.integers(0, 12))
        def wait(self, seconds):
            for _ in range(seconds):
                clock[0] += 1
                self.balance = min(self.size, self.balance + self.rate)

        @rule(cost=st.integers(0, 90), key=st.sampled_from([None, None, "a", "b", "c"]))
        def charge(self, cost, key):
            debit = self.account.debit(cost, key)
            if key in self.keyed:
                assert self.account.charge(debit) == self.keyed[key]
            elif cost > self.balance:
                with pytest.raises(Shortfall):
                    self.account.charge(debit)
            else:
                record = self.account.charge(debit)
                self.balance -= cost
                self.charges.append(cost)
                self.keyed |= {key: record} if key else {}
                assert (record.header.charged, record.header.remaining) == (cost, self.balance)

        @rule(size=sizes, rate=rates)
        def change_plan(self, size, rate):
            change = TenantChange(plan={"credits": size, "refill_per_second": rate})
            self.account.plan = change_tenant(self.account.store, change, None).plan
            self.balance = min(size, self.balance + max(size - self.size, 0))
            self.size, self.rate = size, rate

        @invariant()
        def books_agree(self):
            row = self.account.store.get()
            records, _ = self.account.store.audit.page(None, 1000, kind="counterfactual")
            assert (
                self.account.plan.refilled(row.balance, clock[0] - row.balance_at) == self.balance
            )
            assert (row.spent, row.answers) == (sum(self.charges), len(self.charges))
            assert [record.header.charged for record in records] == self.charges

    quick = settings(max_examples=15, stateful_step_count=25, deadline=None, derandomize=True)
    run_state_machine_as_test(Bucket, settings=quick)


def charge_from_two_replicas(open_store, account, debit, count):
    ledgers = [open_store().tenant(account.store.id).ledger for _ in range(2)]
    return [ledgers[n % 2].charge(debit, new_id("ans"), b"reply") for n in range(count)]


def test_replicas_together_never_overdraw(store, open_store):
    account = Account(store, credits=1010)
    outcomes = charge_from_two_replicas(open_store, account, account.debit(20), 200)
    paid = [outcome.result().header.remaining for outcome in outcomes if not outcome.exception()]
    assert sorted(paid) == list(range(10, 1000, 20))
    assert account.store.get().balance == 10
    assert account.store.audit.verify().kept == 3 + len(paid)


def test_concurrent_retries_are_charged_once(store, open_store):
    account = Account(store)
    outcomes = charge_from_two_replicas(open_store, account, account.debit(20, "retry"), 50)
    assert len({outcome.result().id for outcome in outcomes}) == 1
    assert account.store.get().spent == 20


@pytest.mark.parametrize(
    "change",
    [
        lambda account: account.store.keys.revoke(account.key.id),
        lambda account: account.store.change(lambda tenant: tenant),
        lambda account: account.store.contexts.delete(account.context),
    ],
)
def test_a_debit_on_what_has_changed_is_stale_and_free(store, change):
    account = Account(store)
    debit = account.debit(20)
    change(account)
    with pytest.raises(Stale):
        account.charge(debit)
    assert account.store.get().spent == 0


def test_a_charge_waits_for_another_writer_without_holding_up_its_caller(store, connection):
    account = Account(store)
    debit = account.debit(20)
    connection.exec_driver_sql("BEGIN")
    connection.exec_driver_sql("UPDATE tenants SET balance = 50")
    outcome = account.store.ledger.charge(debit, new_id("ans"), b"reply")
    assert not outcome.done()
    connection.exec_driver_sql("COMMIT")
    assert outcome.result().header.remaining == 30


def test_tenants_share_no_records_keys_or_contexts(store):
    ours, theirs = Account(store), Account(store)
    record = ours.charge(ours.debit(20, "same"))
    assert theirs.charge(theirs.debit(20, "same")).id != record.id
    with pytest.raises(Missing):
        theirs.store.ledger.get(record.id)
    with pytest.raises(Stale):
        theirs.charge(replace(theirs.debit(20), context=ours.context))
