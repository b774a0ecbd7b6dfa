"""Effects and policies: priced on a Gateway, worked out on an Estimator, and charged."""

import hashlib
from dataclasses import dataclass
from functools import partial
from io import BufferedIOBase
from typing import IO, Any, TypeVar, cast

import polars as pl
from pydantic_core import to_json

from cfaas import engine, telemetry
from cfaas.engine import targeting
from cfaas.engine.answer.keyed import names_each_row
from cfaas.engine.ports import EventWeights
from cfaas.errors import Conflict, InvalidInput
from cfaas.memory.reasons import drift_warning
from cfaas.messages import say
from cfaas.runtime.workers import Task
from cfaas.schemas.answer import Caution, Language
from cfaas.schemas.parsing import load_json
from cfaas.schemas.searches import question_of
from cfaas.schemas.targeting import PAGE, Effects, Policy, Targeted
from cfaas.tables.new_rows import RowsReader
from cfaas.usecases import scores
from cfaas.usecases.billing import Call, Charge, Order, Receipt, Reply, billed
from cfaas.usecases.pricing import Priced, effects_priced, over_budget
from cfaas.usecases.questions import read_question, read_within_budget
from cfaas.usecases.searches import SEARCH_SECONDS
from cfaas_budget import QueuePlace
from cfaas_compute.scm.counterfactual import Stop

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class RowsFile:
    table: pl.DataFrame
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Scoring:
    """An Estimator's task."""

    interpreted: dict[str, Any]
    language: Language
    memory: EventWeights | None
    table: pl.DataFrame | None
    first: int
    limit: int | None
    is_file: bool

    def __call__(self, fitted: engine.Fitted, should_stop: Stop) -> Reply:
        resolve = partial(engine.resolve, fitted, language=self.language, memory=self.memory)
        asked = targeting.EffectsPlan.read(Effects(**self.interpreted), resolve, self.table)
        if self.first >= asked.count:
            raise InvalidInput(say("This cursor is past the last item."), pointer="/cursor")
        keys, figures, warnings = targeting.score(asked, should_stop, self.first, self.limit)
        table, plan = scores.flat(keys, figures), asked.plan
        summary = plan.say(
            "Of these {count:,} items, {outcome} surely rises in {up:,} and surely falls in"
            " {down:,}.",
            count=table.height,
            outcome=plan.outcome,
            up=int((figures["delta_low"] > 0).sum()),
            down=int((figures["delta_high"] < 0).sum()),
        )
        reply: Reply = {"outcome": plan.outcome, "unit": fitted.spec.variables[plan.outcome].unit}
        reply |= {"count": asked.count, "keys": keys.columns, "summary": summary}
        reply["warnings"] = [one.model_dump() for one in warnings]
        if self.is_file:
            return reply | {"file": scores.packed(table)}
        return reply | {"items": scores.as_items(table, keys.columns)}


@dataclass(frozen=True, slots=True)
class Ruling:
    """An Estimator's task."""

    interpreted: dict[str, Any]
    language: Language
    memory: EventWeights | None

    def __call__(self, fitted: engine.Fitted, should_stop: Stop) -> Targeted:
        resolve = partial(engine.resolve, fitted, language=self.language, memory=self.memory)
        asked = targeting.PolicyPlan.read(Policy(**self.interpreted), resolve)
        return targeting.find_policy(asked, should_stop)


async def read_rows(call: Call, asked: Effects, file: IO[bytes]) -> RowsFile:
    """The record of the call gets the file's digest, and none of its cells."""
    service, caller, call.context_name = call.service, call.caller, asked.business_context
    if asked.rows:
        raise InvalidInput(
            say("Give 'rows' in the request or as a file, not both."), pointer="/rows"
        )
    on = await service.answering(caller, asked.business_context)

    def read() -> RowsFile:
        reading, columns = read_question(on.fitted, on.memory, asked), on.fitted.frame.columns
        causes = targeting.wanted_columns(reading.resolve(question_of(reading.question)))
        privacy = on.fitted.spec.privacy
        keys = [*(asked.per or ()), *([privacy.subject] if privacy else ())]
        if not (causes or keys):
            raise InvalidInput(say("Name a column of the file in 'per'."), pointer="/per")
        reader = RowsReader(
            on.fitted.spec,
            [name for name in causes if not columns[name].levels],
            [name for name in causes if columns[name].levels],
            keys,
            [] if keys else [name for name in columns if names_each_row(on.fitted, name)][:1],
            caller.plan.max_rows,
        )
        file.seek(0)
        digest = hashlib.file_digest(cast(BufferedIOBase, file), "sha256").hexdigest()
        call.body = to_json(load_json(call.body) | {"file_sha256": digest})
        return RowsFile(*service.sandbox.run(reader, file))

    return await service.chore(caller, read)


async def score(
    call: Call,
    asked: Effects,
    file: RowsFile | None,
    is_file: bool,
    seconds: float = SEARCH_SECONDS,
) -> Receipt:
    """With `is_file`, all the items are worked out unless there is a `limit`."""

    @billed("effects")
    async def work(order: Order, asked: Effects) -> Charge:
        context, limit = order.on.context, asked.limit or (None if is_file else PAGE)
        versions = f"_{context.model_version}_{context.memory_version}"
        first = int((asked.cursor or "0").partition("_")[0])
        if asked.cursor not in (None, f"{first}{versions}"):
            detail = say("The model has changed since the first page. Start again with no cursor.")
            raise Conflict(detail, code="stale_cursor")
        with call.service.searches.place(order.on.model.tenant_id) as place:
            priced = await order.calculate(partial(_priced, order, asked, file))
            plan, table = priced.resolved, file.table if file else None
            task = Scoring(
                priced.interpreted, plan.language, plan.memory, table, first, limit, is_file
            )
            reply = await _run(order, priced, task, seconds, place)
        notes = [
            Caution(code="rows_dropped", detail=plan.say("{note}", note=its))
            for its in (file.notes if file else ())
        ]
        reply["warnings"] += [one.model_dump() for one in [*notes, *_drift(order, priced)]]
        reply["interpreted"] = {n: its for n, its in priced.interpreted.items() if n != "rows"}
        more = limit is not None and first + limit < reply["count"]
        reply["next_cursor"] = f"{first + (limit or 0)}{versions}" if more else None
        return Charge(priced.quote.cost, reply)

    return await work(call, asked)


@billed("policy")
async def find_policy(order: Order, asked: Policy) -> Charge:
    with order.call.service.searches.place(order.on.model.tenant_id) as place:
        priced = await order.calculate(partial(read_within_budget, order, asked))
        task = Ruling(priced.interpreted, priced.resolved.language, priced.resolved.memory)
        found = await _run(order, priced, task, SEARCH_SECONDS, place)
    found.interpreted, found.warnings = priced.interpreted, found.warnings + _drift(order, priced)
    return Charge(priced.quote.cost, found.model_dump(mode="json"))


def _priced(order: Order, asked: Effects, file: RowsFile | None) -> Priced:
    if file is None:
        return read_within_budget(order, asked)
    reading = read_question(order.on.fitted, order.on.memory, asked)
    read = reading.question
    assert isinstance(read, Effects)
    priced = effects_priced(
        targeting.EffectsPlan.read(read, reading.resolve, file.table), read, order.plan
    )
    if not priced.quote.fits:
        raise over_budget(priced, order.plan, None)
    return priced


async def _run(
    order: Order, priced: Priced, task: Task[Result], seconds: float, place: QueuePlace
) -> Result:
    await order.afford(priced.quote.cost)
    try:
        with telemetry.stage("search"):
            return (await order.call.service.on_estimators(order.on.model, [task], seconds, place))[
                0
            ]
    except TimeoutError:
        detail = say("It did not end within {seconds} s. Use fewer rows.", seconds=seconds)
        raise InvalidInput(detail, code="search_too_slow") from None


def _drift(order: Order, priced: Priced) -> list[Caution]:
    return [drift_warning(drift, priced.resolved.language) for drift in order.on.memory.drift]
