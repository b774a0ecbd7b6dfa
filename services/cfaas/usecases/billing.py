"""Runs work that costs credits. It is charged once, with its record, or not at all."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, NamedTuple, TypeVar

from pydantic_core import from_json, to_json

from cfaas import telemetry
from cfaas.errors import InvalidInput, Throttled
from cfaas.messages import prefer, request_language, say
from cfaas.runtime.access import Caller
from cfaas.runtime.retrying import on_conflict
from cfaas.runtime.service import Answering, Service
from cfaas.schemas.parsing import load_json
from cfaas.schemas.question import Question
from cfaas_budget import Plan
from cfaas_tenants import Context, Debit, Record, Shortfall, Stale, new_id

Asked = TypeVar("Asked", bound=Question)
Result = TypeVar("Result")
Reply = dict[str, Any]


@dataclass(slots=True)
class Call:
    """A request that may cost credits. If it is refused, the audit trail gets it as it is here."""

    service: Service
    caller: Caller
    body: bytes
    idempotency_key: str | None = None
    context_name: str | None = None
    context: Context | None = None
    understood: str | None = None
    """The request as it was read, said back in a sentence."""
    arrived: float = field(default_factory=time.perf_counter)


class Charge(NamedTuple):
    cost: int
    reply: Reply


class Receipt(NamedTuple):
    reply: Reply
    plan: Plan
    replayed: bool


class Exhausted(Throttled):
    """The bucket is too low."""

    code = "credits_exhausted"

    def __init__(self, shortfall: Shortfall, plan: Plan) -> None:
        self.plan, self.balance = plan, int(shortfall.balance)
        wait = plan.seconds_until(shortfall.balance, shortfall.cost)
        seconds = None if wait is None else math.ceil(wait)
        mend = (
            say("Ask the operator for a larger plan.")
            if wait is None
            else say("Retry in {seconds} s.", seconds=seconds)
        )
        super().__init__(
            say(
                "This costs {cost} credits and the balance is {balance}. {mend}",
                cost=shortfall.cost,
                balance=self.balance,
                mend=mend,
            ),
            cost=shortfall.cost,
            balance=self.balance,
            retry_after=seconds,
        )


@dataclass(frozen=True, slots=True)
class Order:
    """One try at a call, on the versions that it was started with."""

    call: Call
    kind: str
    on: Answering

    @property
    def plan(self) -> Plan:
        return self.call.caller.plan

    async def calculate(self, work: Callable[[], Result]) -> Result:
        return await self.call.service.calculate(self.call.caller, work)

    async def afford(self, cost: int) -> None:
        """Call before heavy work. It ends the try if the charge would fail, and holds nothing."""
        await asyncio.to_thread(self.call.caller.store.ledger.check, self.debit(cost))

    def debit(self, cost: int) -> Debit:
        call = self.call
        return Debit(
            key_id=call.caller.key.id,
            tenant_revision=call.caller.tenant.revision,
            context=self.on.context,
            cost=cost,
            refilled=self.plan.refilled,
            request=call.body,
            trace_id=telemetry.trace_id(),
            idempotency_key=call.idempotency_key,
            kind=self.kind,
        )


Work = Callable[[Order, Asked], Awaitable[Charge]]


def billed(kind: str) -> Callable[[Work[Asked]], Callable[[Call, Asked], Awaitable[Receipt]]]:
    """Make a use case of some work. It is run again if the model or the plan changes."""

    def decorate(work: Work[Asked]) -> Callable[[Call, Asked], Awaitable[Receipt]]:
        @wraps(work)
        async def use_case(call: Call, asked: Asked) -> Receipt:
            prefer(asked.language or request_language())
            call.context_name = asked.business_context
            call.body = to_json(load_json(call.body))  # Padding is not stored.
            # A retry gets its first reply, whatever has changed since.
            key, ledger = call.idempotency_key, call.caller.store.ledger
            if key and (earlier := await asyncio.to_thread(ledger.earlier, key)):
                return _replayed(call, kind, earlier)
            return await _try(call, kind, work, asked)

        return use_case

    return decorate


@on_conflict
async def _try(call: Call, kind: str, work: Work[Asked], asked: Asked) -> Receipt:
    order = Order(call, kind, await call.service.answering(call.caller, asked.business_context))
    call.context = order.on.context
    try:
        return await _settle(order, await work(order, asked))
    except Shortfall as shortfall:
        raise Exhausted(shortfall, order.plan) from None
    except Stale:
        call.caller = await asyncio.to_thread(call.caller.renewed)
        raise


async def _settle(order: Order, charge: Charge) -> Receipt:
    call, context = order.call, order.on.context
    reply: Reply = charge.reply | {
        "understood": call.understood,
        "id": new_id("ans"),
        "model_version": context.model_version,
        "memory_version": context.memory_version,
        "data_version": order.on.model.data_version,
        "trace_id": telemetry.trace_id(),
    }
    with telemetry.stage("audit") as span:
        span.set_attribute("cfaas.credits", charge.cost)
        rule = context.spec.get("privacy")  # It decides who may read the answer later.
        written = to_json(reply | {"privacy": rule} if rule else reply, inf_nan_mode="null")
        commit = call.caller.store.ledger.charge(order.debit(charge.cost), reply["id"], written)
        record = await asyncio.wrap_future(commit)
    if record.id != reply["id"]:
        return _replayed(call, order.kind, record)
    telemetry.answered(record, context, reply, time.perf_counter() - call.arrived)
    return Receipt(reply | _credits(record), order.plan, replayed=False)


def _replayed(call: Call, kind: str, record: Record) -> Receipt:
    if record.header.kind != kind or from_json(record.request or b"0") != from_json(call.body):
        raise InvalidInput(
            say("This Idempotency-Key was used for another request. Give each request its own."),
            code="idempotency_key_reused",
        )
    return Receipt(reply_of(record), call.caller.plan, replayed=True)


def reply_of(record: Record) -> Reply:
    """The reply as sent. Its balance was known only in the commit that stored the rest."""
    stored: Reply = from_json(record.reply or b"{}")
    stored.pop("privacy", None)
    return stored | _credits(record)


def _credits(record: Record) -> Reply:
    return {"credits": {"charged": record.header.charged, "remaining": record.header.remaining}}
