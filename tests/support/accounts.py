"""A tenant made straight in a store, with one key and one context."""

import json
from dataclasses import asdict

from cfaas.runtime.redaction import redactor
from cfaas_budget import Plan
from cfaas_tenants import ContextChange, Debit, ErasedRows, NewTable, new_id


class Account:
    def __init__(self, store, **plan):
        self.plan = Plan(**{"refill_per_second": 0, **plan})
        tenant, self.secret = store.create_tenant("t", asdict(self.plan), self.plan.credits)
        self.key, _ = store.find_key(self.secret)
        self.store = store.tenant(tenant.id)
        self.create("shop")

    @property
    def context(self):
        return self.store.contexts.find("shop")

    def debit(self, cost, idempotency_key=None, request=b"question"):
        return Debit(
            key_id=self.key.id,
            tenant_revision=self.store.get().revision,
            context=self.context,
            cost=cost,
            refilled=self.plan.refilled,
            request=request,
            trace_id="trace",
            idempotency_key=idempotency_key,
        )

    def charge(self, debit):
        return self.store.ledger.charge(debit, new_id("ans"), b"reply").result()

    def create(self, name, spec=None):
        contexts = self.store.contexts
        contexts.revise(contexts.blank(name), ContextChange(spec or {}))
        return contexts.find(name)

    def upload(self, data=b"table", context=None, **limits):
        change = ContextChange(table=NewTable(data, 1), **limits)
        return self.store.contexts.revise(context or self.context, change)

    def erase(self, context=None, **subject):
        rows = ErasedRows(NewTable(b"kept", 1), 1, json.dumps({"values": subject}))
        return self.store.contexts.erase_rows(context or self.context, rows)

    def finish(self, erasure):
        return self.store.erasures.finish(erasure, redactor)
