"""A tenant made straight in a store, with one key and one context."""

from dataclasses import asdict

from cfaas_budget import Plan
from cfaas_tenants import Debit, new_id


class Account:
    def __init__(self, store, **plan):
        self.plan = Plan(**{"refill_per_second": 0, **plan})
        tenant, self.secret = store.create_tenant("t", asdict(self.plan), self.plan.credits)
        self.key, _ = store.find_key(self.secret)
        self.store = store.tenant(tenant.id)
        self.store.contexts.create("shop", {}, quota=10)

    @property
    def context(self):
        return self.store.contexts.find("shop")

    def debit(self, cost, idempotency_key=None):
        return Debit(
            key_id=self.key.id,
            tenant_revision=self.store.get().revision,
            context=self.context,
            cost=cost,
            refilled=self.plan.refilled,
            request=b"question",
            trace_id="trace",
            idempotency_key=idempotency_key,
        )

    def charge(self, debit):
        return self.store.ledger.charge(debit, new_id("ans"), b"reply").result()

    def upload(self, data=b"table"):
        return self.store.contexts.replace_table(self.context, data, rows=1)
