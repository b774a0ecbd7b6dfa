"""A question's way: parse, bound and quote, estimate, then debit and record."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from cfaas import engine, telemetry
from cfaas.engine.answer.keyed import shows_rows
from cfaas.engine.explanations import StoredForecast, period_of
from cfaas.engine.ports import EventWeights
from cfaas.language import KINDS, restate, route, understand
from cfaas.memory.retrieval import Memory
from cfaas.runtime.access import Caller, in_role
from cfaas.runtime.service import Answering, Service
from cfaas.schemas.accounts import Quotation
from cfaas.schemas.answer import Finding, Language
from cfaas.schemas.parsing import load_json, parse_json, validate
from cfaas.schemas.question import Question
from cfaas.schemas.searches import SCHEMAS, Kind, Searched, kind_of
from cfaas.usecases.billing import Charge, Order, billed
from cfaas.usecases.citing import cite
from cfaas.usecases.narrowing import narrower
from cfaas.usecases.pricing import Priced, in_safe_scope, over_budget, price
from cfaas.usecases.stored_forecasts import named_forecast
from cfaas.usecases.suggesting import is_answerable, second_opinion
from cfaas_budget import Deadline, Plan

QUICK_CELLS = 50_000
"""A Jacobian over no more cells takes as little time as a late reply would, so it is never late."""
GATEWAY_CELLS = 600_000
"""A Jacobian over more cells takes longer than the hop to an Estimator, so it goes there."""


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
    forecast: StoredForecast | None = None
    """The stored answer that an explanation names."""

    def resolve(self, question: Question) -> engine.ResolvedQuestion:
        return engine.resolve(
            self.fitted, question, self.language, self.memory.event_weights(question)
        )

    def priced(self, plan: Plan) -> Priced:
        priced = price(self.question, self.resolve, plan, self.forecast)
        if priced.quote.fits:
            return priced
        return in_safe_scope(self.question, self.fitted.catalog, self.resolve, plan) or priced

    def within_budget(self, plan: Plan) -> Priced:
        if not (priced := self.priced(plan)).quote.fits:
            raise over_budget(priced, plan, self.narrower(priced, plan))
        return priced

    def restated(self, priced: Priced) -> str:
        kind, catalog = KINDS[type(self.question)], self.fitted.shown_catalog
        return restate(kind, self.memory.with_names(priced.interpreted), catalog, self.language)

    def narrower(self, priced: Priced, plan: Plan) -> dict[str, Any] | None:
        return narrower(self.question, priced, self.resolve, plan)


def read_question(
    fitted: engine.Fitted,
    memory: Memory,
    question: Question,
    forecast: StoredForecast | None = None,
) -> Reading:
    check = partial(is_answerable, fitted, memory)
    understood = understand(question, fitted.shown_catalog, memory.words, check)
    return Reading(fitted, memory, *understood, forecast)


def parse_any(body: bytes, kind: Kind | None) -> tuple[Kind | None, Question]:
    """The kind is None if neither the caller nor the fields give it, and so the words must."""
    evident = kind or kind_of(load_json(body))
    asked = parse_json(SCHEMAS[evident], body)
    is_open = kind is None and evident == "counterfactual" and asked.query is not None
    return None if is_open else evident, asked


def route_question(fitted: engine.Fitted, memory: Memory, asked: Question) -> tuple[Kind, Question]:
    """The request that its words call for."""
    check = partial(is_answerable, fitted, memory)
    with telemetry.stage("parse"):
        request, language = route(asked, fitted.shown_catalog, memory.words, check)
    return request.kind, validate(SCHEMAS[request.kind], request.fields | {"language": language})


async def routed(
    service: Service, caller: Caller, on: Answering, asked: Question
) -> tuple[Kind, Question]:
    async with second_opinion(service, caller, on, asked):
        return await service.calculate(caller, partial(route_question, on.fitted, on.memory, asked))


def quote_question(
    fitted: engine.Fitted,
    memory: Memory,
    question: Question,
    plan: Plan,
    forecast: StoredForecast | None = None,
) -> Quotation:
    reading = read_question(fitted, memory, question, forecast)
    priced = reading.priced(plan)
    return Quotation(
        kind=KINDS[type(question)],
        interpreted=priced.interpreted,
        understood=reading.restated(priced),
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


async def quote(service: Service, caller: Caller, body: bytes, kind: Kind | None) -> Quotation:
    kind, asked = await service.calculate(caller, partial(parse_any, body, kind))
    on = await service.answering(caller, asked.business_context)
    if kind is None:
        _, asked = await routed(service, caller, on, asked)
    forecast = await named_forecast(caller, on, asked)
    work = partial(quote_question, on.fitted, on.memory, asked, caller.plan, forecast)
    return await service.calculate(caller, work)


@billed("counterfactual")
async def ask(order: Order, question: Question) -> Charge:
    deadline = Deadline.for_reply_in((question.deadline_ms or order.plan.deadline_ms) / 1000)

    def begin() -> Charge | Priced:
        """Most questions are answered here, in one turn."""
        priced = read_within_budget(order, question)
        if priced.resolved.cells <= QUICK_CELLS and (found := _approximate(order, priced)):
            return _conclude(order, priced, found)
        return priced

    async with second_opinion(order.call.service, order.call.caller, order.on, question):
        priced = await order.calculate(begin)
    if isinstance(priced, Charge):
        return priced
    finding = await _estimate(order, priced, deadline)
    return await order.calculate(partial(_conclude, order, priced, finding))


def read_within_budget(
    order: Order, asked: Question, forecast: StoredForecast | None = None
) -> Priced:
    with telemetry.stage("parse"):
        reading = read_question(order.on.fitted, order.on.memory, asked, forecast)
    if shows_rows(order.on.fitted, reading.question):
        in_role(order.call.caller, "editor")
    with telemetry.stage("budget"):
        priced = reading.within_budget(order.plan)
    order.call.understood = reading.restated(priced)
    return priced


def add_citations(
    order: Order, finding: Finding | Searched, resolved: engine.ResolvedQuestion
) -> None:
    """Give `finding` the anchors behind it, and the warnings of drift."""
    with telemetry.stage("recall"):
        limit, version = order.plan.max_anchors, order.on.model.table_version
        cite(finding, order.on.memory, resolved, limit, version)


def _conclude(order: Order, priced: Priced, finding: Finding) -> Charge:
    add_citations(order, finding, priced.resolved)
    if priced.resolved.is_forecast:
        finding.period = period_of(priced.resolved)
    if priced.narrowed:
        finding = engine.narrowed(finding, priced.resolved)
    says_nothing = finding.method == "direction" and finding.verdict == "cannot_tell"
    return Charge(0 if says_nothing else priced.quote.cost, finding.model_dump(mode="json"))


def _approximate(order: Order, priced: Priced) -> Finding | None:
    if priced.resolved.question.method == "exact":
        return None
    with telemetry.stage("estimate"):
        return engine.approximate(order.on.fitted, priced.resolved)


async def _estimate(order: Order, priced: Priced, deadline: Deadline) -> Finding:
    service, resolved, model = order.call.service, priced.resolved, order.on.model
    exact, here = resolved.question.method == "exact", resolved.cells <= GATEWAY_CELLS
    with suppress(TimeoutError):
        if here and resolved.cells > QUICK_CELLS:
            async with asyncio.timeout(deadline.remaining()):
                if finding := await order.calculate(partial(_approximate, order, priced)):
                    return finding
        await order.afford(priced.quote.cost)
        task = Estimate(
            resolved.interpreted, resolved.language, resolved.memory, not (here or exact)
        )
        with telemetry.stage("estimate"), service.estimates.place(model.tenant_id) as place:
            return (await service.on_estimators(model, [task], deadline.remaining(), place))[0]
    # Outside the tenant's queue, which may be the reason that the deadline passed.
    return await asyncio.to_thread(engine.direction, order.on.fitted, resolved, QUICK_CELLS)
