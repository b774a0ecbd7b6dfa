"""A question's way: parse, bound and quote, estimate, then debit and record."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from cfaas import engine, telemetry
from cfaas.engine.ports import EventWeights
from cfaas.language import understand
from cfaas.memory.retrieval import Memory
from cfaas.schemas.accounts import Quotation
from cfaas.schemas.answer import Finding, Language
from cfaas.schemas.question import Question
from cfaas.schemas.searches import Search, Searched
from cfaas.usecases.billing import Billed, Order
from cfaas.usecases.citing import cite
from cfaas.usecases.narrowing import narrower
from cfaas.usecases.pricing import Priced, in_safe_scope, over_budget, price
from cfaas_budget import Deadline, Plan
from cfaas_tenants import Record

Result = TypeVar("Result")

LOOP_CELLS = 50_000
"""A Jacobian over more cells would hold the event loop for long, so it runs in a thread."""
GATEWAY_CELLS = 600_000
"""A Jacobian over more cells takes longer than the hop to an Estimator, so it goes there."""
LOOP_ROWS = 50_000
"""On a larger table, rows are filtered and grouped in a thread."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """An Estimator's task: the answer to an interpreted question."""

    interpreted: dict[str, Any]
    language: Language
    memory: EventWeights | None
    try_jacobian: bool

    def __call__(self, fitted: engine.Fitted, should_stop: Callable[[], bool]) -> Finding:
        question = Question.model_validate(self.interpreted)
        resolved = engine.resolve(fitted, question, self.language, self.memory)
        finding = engine.approximate(fitted, resolved) if self.try_jacobian else None
        return finding or engine.roll_out(fitted, resolved, should_stop)


@dataclass(frozen=True, slots=True)
class Reading:
    """A question with its `query` folded into its fields, and the model that it is put to."""

    fitted: engine.Fitted
    memory: Memory
    question: Question
    language: Language

    def resolve(self, question: Question) -> engine.ResolvedQuestion:
        return engine.resolve(
            self.fitted, question, self.language, self.memory.event_weights(question)
        )

    def priced(self, plan: Plan) -> Priced:
        priced = price(self.question, self.resolve, plan)
        if priced.quote.fits:
            return priced
        return in_safe_scope(self.question, self.fitted.catalog, self.resolve, plan) or priced

    def within_budget(self, plan: Plan) -> Priced:
        if not (priced := self.priced(plan)).quote.fits:
            raise over_budget(priced, plan, self.narrower(priced, plan))
        return priced

    def narrower(self, priced: Priced, plan: Plan) -> dict[str, Any] | None:
        return narrower(self.question, priced, self.resolve, plan)


def read_question(fitted: engine.Fitted, memory: Memory, question: Question) -> Reading:
    if question.query is None:
        return Reading(fitted, memory, question, question.language or "en")
    return Reading(fitted, memory, *understand(question, fitted.shown_catalog, memory.words))


def quote_question(
    fitted: engine.Fitted, memory: Memory, question: Question, plan: Plan
) -> Quotation:
    reading = read_question(fitted, memory, question)
    priced = reading.priced(plan)
    return Quotation(
        interpreted=priced.interpreted,
        cost=priced.quote.cost,
        dimensions=priced.work.dimensions,
        fits=priced.quote.fits,
        narrower=None if priced.quote.fits else reading.narrower(priced, plan),
    )


def answer_here(fitted: engine.Fitted, memory: Memory, question: Question) -> Finding:
    """The answer, worked out in this thread with no plan or deadline."""
    reading = read_question(fitted, memory, question)
    resolved = reading.resolve(reading.question)
    finding = None if question.method == "exact" else engine.approximate(fitted, resolved)
    finding = finding or engine.roll_out(fitted, resolved)
    cite(finding, memory, resolved, Plan().max_anchors, table_version=1)
    return finding


async def _answer(order: Order, question: Question) -> Record:
    deadline = Deadline.for_reply_in((question.deadline_ms or order.plan.deadline_ms) / 1000)
    reading, priced = await read_within_budget(order, question)
    with telemetry.stage("estimate") as span:
        finding = await _estimate(order, reading.language, priced, deadline)
        span.set_attributes(
            {"cfaas.method": finding.method, "cfaas.model_version": order.snapshot.model.version}
        )
    await add_citations(order, finding, priced.resolved)
    if priced.narrowed:
        finding = engine.narrowed(finding, reading.language)
    says_nothing = finding.method == "direction" and finding.verdict == "cannot_tell"
    return await order.charge(0 if says_nothing else priced.quote.cost, finding)


ask = Billed("counterfactual", Question, _answer)


async def read_within_budget(order: Order, asked: Question) -> tuple[Reading, Priced]:
    with telemetry.stage("parse"):
        read = partial(read_question, order.fitted, order.memory, asked)
        reading = await _run(order, read, slow=asked.query is not None)
    with telemetry.stage("budget"):
        return reading, await _within_budget(order, reading)


async def add_citations(
    order: Order, finding: Finding | Searched, resolved: engine.ResolvedQuestion
) -> None:
    """Give `finding` the anchors behind it, and the warnings of drift."""
    with telemetry.stage("recall"):
        if (memory := order.memory).is_silent:
            return
        limit, version = order.plan.max_anchors, order.snapshot.model.table_version
        scans = resolved.measured.mask is not None and resolved.measured.count > LOOP_ROWS
        slow = scans or resolved.question.output_format == "full"
        await _run(order, partial(cite, finding, memory, resolved, limit, version), slow=slow)


async def _within_budget(order: Order, reading: Reading) -> Priced:
    question, catalog, plan = reading.question, reading.fitted.catalog, order.plan
    scans = question.where or question.group_by or question.every or question.horizon
    slow = catalog.rows > LOOP_ROWS and bool(scans or catalog.spec.constraints)
    if not (slow or isinstance(question, Search)) and (priced := reading.priced(plan)).quote.fits:
        return priced
    # A refusal looks for a narrower question, which is slow work too.
    return await _run(order, partial(reading.within_budget, plan), slow=True)


async def _estimate(
    order: Order, language: Language, priced: Priced, deadline: Deadline
) -> Finding:
    service, fitted, resolved = order.service, order.fitted, priced.resolved
    cells = resolved.cells
    exact, here = resolved.question.method == "exact", cells <= GATEWAY_CELLS
    try:
        if here and not exact and (finding := await _approximate(order, resolved, cells, deadline)):
            return finding
        await order.afford(priced.quote.cost)
        task = Estimate(
            resolved.interpreted, language, resolved.memory, try_jacobian=not (here or exact)
        )
        model = order.snapshot.model
        with service.estimates.place(model.tenant_id) as place:
            return (await service.on_estimators(model, [task], deadline.remaining(), place))[0]
    except TimeoutError:
        # Outside the tenant's queue, which may be the reason that the deadline passed.
        direction = partial(engine.direction, fitted, resolved, LOOP_CELLS)
        return await asyncio.to_thread(direction) if cells > LOOP_CELLS else direction()


async def _approximate(
    order: Order, resolved: engine.ResolvedQuestion, cells: int, deadline: Deadline
) -> Finding | None:
    if cells <= LOOP_CELLS:
        return engine.approximate(order.fitted, resolved)
    async with asyncio.timeout(deadline.remaining()):
        return await _run(order, partial(engine.approximate, order.fitted, resolved), slow=True)


async def _run(order: Order, work: Callable[[], Result], *, slow: bool) -> Result:
    """A hop to a thread costs more than most work here, so only slow work takes it."""
    return await order.service.calculate(order.snapshot.model.tenant_id, work) if slow else work()
