"""Runs work that costs credits. It is charged once, with its record, or not at all."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from pydantic import BaseModel
from pydantic_core import from_json

from cfaas import telemetry
from cfaas.engine import Fitted
from cfaas.errors import CfaasError, Forbidden, InvalidInput, Throttled, Unauthorized, Unavailable
from cfaas.memory.retrieval import Memory
from cfaas.runtime.service import Service
from cfaas.runtime.snapshots import RequestSnapshot
from cfaas.schemas.parsing import parse_json
from cfaas.schemas.question import Question
from cfaas.usecases.auditing import committed, kept_of, record_refusal
from cfaas_budget import Plan
from cfaas_tenants import REFUSAL, Debit, Record, Shortfall, Stale, new_id

Asked = TypeVar("Asked", bound=Question)

ATTEMPTS = 5


@dataclass(frozen=True, slots=True)
class Call:
    """A request as it arrived."""

    secret: str
    body: bytes
    idempotency_key: str | None = None
    arrived: float = field(default_factory=time.perf_counter)


@dataclass(frozen=True, slots=True)
class Receipt:
    record: Record
    plan: Plan
    replayed: bool


class Exhausted(Throttled):
    """The bucket is too low."""

    code = "credits_exhausted"

    def __init__(self, shortfall: Shortfall, plan: Plan) -> None:
        self.plan, self.balance = plan, int(shortfall.balance)
        wait = plan.seconds_until(shortfall.balance, shortfall.cost)
        seconds = None if wait is None else math.ceil(wait)
        mend = "Ask the operator for a larger plan." if wait is None else f"Retry in {seconds} s."
        super().__init__(
            f"This costs {shortfall.cost} credits and the balance is {self.balance}. {mend}",
            cost=shortfall.cost,
            balance=self.balance,
            retry_after=seconds,
        )


class _Replay(Exception):
    def __init__(self, record: Record) -> None:
        self.record = record


class _Declined(Exception):
    """A refusal that the store has confirmed and recorded."""

    def __init__(self, refusal: InvalidInput) -> None:
        self.refusal = refusal


@dataclass(frozen=True, slots=True)
class Order:
    """One try at a call, on the versions that it was started with."""

    service: Service
    call: Call
    kind: str
    snapshot: RequestSnapshot
    fitted: Fitted
    memory: Memory
    id: str
    trace_id: str

    @property
    def plan(self) -> Plan:
        return self.snapshot.caller.plan

    async def afford(self, cost: int) -> None:
        """Call before heavy work. It ends the try if the charge would fail, and holds nothing."""
        ledger = self.snapshot.caller.store.ledger
        if earlier := await asyncio.to_thread(ledger.check, self._debit(cost)):
            raise _Replay(earlier)

    async def charge(self, cost: int, result: BaseModel, written: bytes | None = None) -> Record:
        """Debit, and record `result` with its id, versions and trace. `reply_of` adds credits.

        `written` is the whole reply as JSON, where `result` is only its head.
        """
        context, ledger = self.snapshot.context, self.snapshot.caller.store.ledger
        with telemetry.stage("audit") as span:
            span.set_attribute("cfaas.credits", cost)
            stamp = (
                f'"id":"{self.id}","model_version":{context.model_version},'
                f'"memory_version":{context.memory_version},"trace_id":"{self.trace_id}"'
            )
            reply = _with_fields(written or result.model_dump_json().encode(), stamp)
            record = await committed(ledger.charge(self._debit(cost), self.id, reply))
        if record.id == self.id:
            telemetry.answered(record, context, result, time.perf_counter() - self.call.arrived)
        return record

    async def decline(self, refusal: InvalidInput) -> Record:
        """Record it, if the versions that it rests on still stand. Returns only an earlier try."""
        request, reply = kept_of(self.call.body, refusal)
        debit = replace(self._debit(0), request=request)
        record = await committed(self.snapshot.caller.store.ledger.decline(debit, reply))
        if record.header.kind == REFUSAL:
            raise _Declined(refusal)
        return record

    def _debit(self, cost: int) -> Debit:
        caller = self.snapshot.caller
        return Debit(
            key_id=caller.key.id,
            tenant_revision=caller.tenant_revision,
            context=self.snapshot.context,
            cost=cost,
            refilled=caller.plan.refilled,
            request=self.call.body,
            trace_id=self.trace_id,
            idempotency_key=self.call.idempotency_key,
            kind=self.kind,
        )


@dataclass(frozen=True, slots=True)
class Billed(Generic[Asked]):
    """A use case that costs credits. `work` ends in `Order.charge`, and may be run again."""

    kind: str
    schema: type[Asked]
    work: Callable[[Order, Asked], Awaitable[Record]]

    async def __call__(self, service: Service, call: Call) -> Receipt:
        service.backlog.admit()
        name = None
        try:
            asked = parse_json(self.schema, call.body)
            name = asked.business_context
            return await self._run(service, call, asked)
        except _Declined as declined:
            raise declined.refusal from None
        except (Unauthorized, Forbidden):
            raise
        except CfaasError as refusal:
            snapshot = service.snapshots.remembered(call.secret, name) if name else None
            # A bad key outranks any other fault, and a retry gets its first reply whatever
            # has changed since.
            caller = await service.snapshots.caller(call.secret)
            key, store = call.idempotency_key, caller.store
            earlier = await asyncio.to_thread(store.ledger.earlier, key) if key else None
            if earlier and self._repeats(call, earlier):
                return Receipt(earlier, caller.plan, replayed=True)
            context = snapshot.context if snapshot else None
            if name and not context:
                context = await asyncio.to_thread(store.contexts.find, name)
            await record_refusal(caller, context, call.body, refusal)
            raise

    async def _run(self, service: Service, call: Call, asked: Asked) -> Receipt:
        snapshots, subject = service.snapshots, (call.secret, asked.business_context)
        with telemetry.stage("authenticate") as span:
            snapshot = snapshots.remembered(*subject) or await snapshots.read(*subject)
            span.set_attribute("cfaas.tenant", snapshot.caller.store.id)
        for _ in range(ATTEMPTS):
            try:
                return await self._try(service, call, asked, snapshot)
            except Stale:
                snapshot = await snapshots.read(*subject)
        raise Unavailable("The model or the plan kept changing. Ask again.", retry_after=1)

    async def _try(
        self, service: Service, call: Call, asked: Asked, snapshot: RequestSnapshot
    ) -> Receipt:
        fitted = await service.models.get(snapshot.model)
        memory = await service.memories.get(snapshot.caller.store, snapshot.context, fitted)
        order = Order(
            service, call, self.kind, snapshot, fitted, memory, new_id("ans"), telemetry.trace_id()
        )
        try:
            record = await self.work(order, asked)
        except _Replay as replay:
            record = replay.record
        except InvalidInput as refusal:
            record = await order.decline(refusal)
        except Shortfall as shortfall:
            raise Exhausted(shortfall, order.plan) from None
        if record.id != order.id and not self._repeats(call, record):
            raise InvalidInput(
                "This Idempotency-Key was used for another request. Give each request its own.",
                code="idempotency_key_reused",
            )
        return Receipt(record, order.plan, replayed=record.id != order.id)

    def _repeats(self, call: Call, record: Record) -> bool:
        try:
            same: bool = from_json(record.request or b"") == from_json(call.body)
        except ValueError:
            return False
        return same and record.header.kind == self.kind


def reply_of(record: Record) -> bytes:
    """The reply as sent. Its balance was known only in the commit that stored the rest."""
    header = record.header
    credits = f'"credits":{{"charged":{header.charged},"remaining":{header.remaining}}}'
    return _with_fields(record.reply or b"", credits)


def _with_fields(json_object: bytes, fields: str) -> bytes:
    return b"%b,%b}" % (json_object.removesuffix(b"}"), fields.encode())
