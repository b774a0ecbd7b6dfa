"""Saved scenarios. Each run is an ordinary billed request, whose reply is then kept."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, cast

from pydantic_core import from_json, to_json

from cfaas import telemetry
from cfaas.engine.answer.keyed import names_each_row
from cfaas.errors import InvalidInput, Unauthorized
from cfaas.messages import begin_request, request_language, say
from cfaas.reports import differences
from cfaas.runtime.access import Caller, in_role, require_audit_room
from cfaas.runtime.lookup import find_context
from cfaas.runtime.retrying import on_conflict
from cfaas.runtime.service import Service
from cfaas.schemas.pages import Page, Paging
from cfaas.schemas.question import Question
from cfaas.schemas.scenarios import Difference, NewScenario, Run, ScenarioChange, ScenarioInfo
from cfaas.schemas.searches import Kind
from cfaas.schemas.streams import Raised
from cfaas.usecases import questions
from cfaas.usecases.billing import Call, Receipt
from cfaas.usecases.contexts import has_become_stricter
from cfaas.usecases.preconditions import check_match, etag
from cfaas.usecases.routing import USE_CASES
from cfaas_budget import Plan
from cfaas_tenants import Actor, Context, Definition, NewResult, Scenario, Snapshot

_VERSIONS = "model_version", "memory_version", "data_version"


class Ran(NamedTuple):
    scenario: ScenarioInfo
    receipt: Receipt


async def save(call: Call, name: str, given: NewScenario) -> Ran:
    caller, store, language = call.caller, call.caller.store, request_language()
    call.context_name = name
    context = await asyncio.to_thread(find_context, store, name)
    quota = caller.plan.max_saved_scenarios, caller.plan.max_saved_bytes
    key = call.idempotency_key
    if key is None or await asyncio.to_thread(store.ledger.earlier, key) is None:
        await asyncio.to_thread(store.scenarios.require_room, *quota)
    with _pointing_into_request():
        request = _of_context(given.request, name)
        kind, receipt, result = await _answer(call, given.kind, request)

    def keep() -> Ran:
        scenario = store.scenarios.add(
            context.id,
            Definition(given.name, given.note, request),
            result,
            kind=kind,
            language=language,
            watch=given.watch,
            quota=quota,
        )
        return Ran(shown(scenario, store.contexts.get(context.id)), receipt)

    # In no queue, since a full one would refuse what has been charged.
    with telemetry.stage("save"):
        return await asyncio.to_thread(keep)


async def run(
    call: Call, name: str, scenario_id: str, *, pin: bool = False, if_match: str | None = None
) -> Ran:
    caller, store = call.caller, call.caller.store
    call.context_name, call.body = name, to_json({"scenario": scenario_id})
    in_role(caller, "editor" if pin else "viewer")
    _, scenario = await asyncio.to_thread(_find, caller, name, scenario_id, if_match)
    kind = cast(Kind, scenario.kind)
    _, receipt, result = await _answer(call, kind, scenario.definition.request)

    def keep() -> Ran:
        context = store.contexts.get(scenario.context_id)
        told = partial(_alerts_of, context)
        after = store.scenarios.refresh(context.id, scenario.id, result, told, pin=pin)
        return Ran(shown(after, context), receipt)

    with telemetry.stage("save"):
        return await asyncio.to_thread(keep)


async def rerun(service: Service, scenario: Scenario) -> Ran:
    """Run it unasked, as the key that saved it and in its language. It is refused as `run` is."""

    def saver() -> tuple[Caller, Context]:
        actor = Actor(scenario.key_id, telemetry.trace_id())
        store = service.store.tenant(scenario.tenant_id, actor)
        if (key := store.keys.find(scenario.key_id)) is None:
            raise Unauthorized(say("The key is wrong or has been revoked."))
        tenant = store.get()
        caller = Caller(key, Plan(**tenant.plan), tenant, store)
        require_audit_room(caller)
        return caller, store.contexts.get(scenario.context_id)

    async def in_its_language() -> Ran:
        begin_request(scenario.language)
        caller, context = await asyncio.to_thread(saver)
        return await run(Call(service, caller, b""), context.name, scenario.id)

    return await asyncio.create_task(in_its_language())  # A task keeps the language to itself.


def get(caller: Caller, name: str, scenario_id: str) -> ScenarioInfo:
    context, scenario = _find(caller, name, scenario_id)
    return shown(scenario, context)


def list_scenarios(caller: Caller, name: str, wanted: Paging) -> Page[ScenarioInfo]:
    context, is_editor = find_context(caller.store, name), caller.key.role != "viewer"
    found, more = caller.store.scenarios.page(
        context.id, wanted.cursor, wanted.limit, with_rows=is_editor
    )
    items = [shown(scenario, context) for scenario in found]
    return Page(items=items, next_cursor=found[-1].id if more else None)


@on_conflict
def change(
    caller: Caller, name: str, scenario_id: str, given: ScenarioChange, if_match: str | None
) -> ScenarioInfo:
    context, scenario = _find(caller, name, scenario_id, if_match)
    definition = scenario.definition._replace(
        **given.model_dump(exclude_unset=True, exclude={"watch"})
    )
    watch = scenario.watch if given.watch is None else given.watch
    if (definition, watch) != (scenario.definition, scenario.watch):
        scenario = caller.store.scenarios.change(scenario, definition, watch)
    return shown(scenario, context)


@on_conflict
def delete(caller: Caller, name: str, scenario_id: str, if_match: str | None) -> None:
    caller.store.scenarios.delete(_find(caller, name, scenario_id, if_match)[1])


def shown(scenario: Scenario, context: Context) -> ScenarioInfo:
    kind, notice = cast(Kind, scenario.kind), None
    pinned, latest = _run(scenario.pinned, context), _run(scenario.latest, context)
    if scenario.latest is None:
        notice = say("Its results went with the rows that were erased. Run it again.")
    elif pinned is None or latest is None:
        notice = say(
            "A result is withheld, because the privacy rule has become stricter since. Run the"
            " scenario again, and pin it."
        )
    versions = context.model_version, context.memory_version, context.data_version
    return ScenarioInfo(
        **scenario.definition._asdict(),
        id=scenario.id,
        kind=kind,
        watch=scenario.watch,
        pinned=pinned,
        latest=latest,
        outdated=latest is None or latest.versions != versions,
        changes=_differences(kind, pinned, latest),
        notice=notice,
        key_id=scenario.key_id,
        etag=etag(scenario.id, scenario.revision),
        created_at=scenario.created_at,
        updated_at=scenario.updated_at,
    )


def versions_of(scenario: Scenario) -> tuple[int, ...] | None:
    """Those of its latest result."""
    reply = from_json(scenario.latest.reply) if scenario.latest else None
    return reply and tuple(reply[name] for name in _VERSIONS)


def _alerts_of(context: Context, before: Scenario, after: Scenario) -> list[Mapping[str, Any]]:
    runs = _run(before.latest, context), _run(after.latest, context)
    found = _differences(cast(Kind, after.kind), *runs) if after.watch else []
    if not (verdicts := [one for one in found if one.kind == "verdict"]):
        return []
    telemetry.metrics.alerts.add(1, {"kind": "scenario"})
    # A viewer reads alerts, and may not see single rows.
    alert = Raised(kind="scenario", scenario=after.id, changes=[] if after.shows_rows else verdicts)
    return [alert.model_dump(mode="json", exclude_none=True)]


def _find(
    caller: Caller, name: str, scenario_id: str, if_match: str | None = None
) -> tuple[Context, Scenario]:
    context = find_context(caller.store, name)
    scenario = caller.store.scenarios.get(context.id, scenario_id)
    if scenario.shows_rows:
        in_role(caller, "editor")
    check_match(if_match, etag(scenario.id, scenario.revision))
    return context, scenario


def _run(snapshot: Snapshot | None, context: Context) -> Run | None:
    """None if the context's privacy rule might now refuse it."""
    if snapshot is None or has_become_stricter(context, snapshot.privacy):
        return None
    result = from_json(snapshot.reply)
    versions = {name: result[name] for name in _VERSIONS}
    return Run(result=result, at=snapshot.at, **versions)


def _differences(kind: Kind, before: Run | None, after: Run | None) -> list[Difference]:
    if not (before and after) or before.result["id"] == after.result["id"]:
        return []
    return differences(kind, before.result, after.result)


def _of_context(request: dict[str, Any], name: str) -> dict[str, Any]:
    if request.get("business_context", name) != name:
        detail = say("This request is for another context. Leave out its 'business_context'.")
        raise InvalidInput(detail, pointer="/business_context")
    if request.get("cursor") is not None:
        detail = say("A cursor ends with its model, so it cannot be saved. Raise 'limit' instead.")
        raise InvalidInput(detail, pointer="/cursor")
    return {"business_context": name} | request


async def _answer(
    call: Call, kind: Kind | None, request: dict[str, Any]
) -> tuple[Kind, Receipt, NewResult]:
    service, caller, call.body = call.service, call.caller, to_json(request)
    on = await service.answering(caller, request["business_context"])
    # A sentence may lack the fields that its kind's route requires, so its words are read first.
    is_sentence = request.get("query") and request.keys() <= Question.model_fields.keys()
    parse = partial(questions.parse_any, call.body)
    called, asked = await service.calculate(caller, partial(parse, None if is_sentence else kind))
    if called is None:
        called, asked = await questions.routed(service, caller, on, asked)
    if kind not in (None, called):
        _, asked = await service.calculate(caller, partial(parse, kind))
    receipt = await USE_CASES[kind := kind or called](call, asked)

    def result() -> NewResult:
        reply, ran = receipt.reply, receipt.reply["interpreted"]
        columns = [*(ran.get("group_by") or ()), *(ran.get("per") or ())]
        shows_rows = kind == "effects" or any(names_each_row(on.fitted, its) for its in columns)
        # The rule behind a replayed answer is unknown, so it is taken to have had none.
        privacy = call.context.spec.get("privacy") if call.context else None
        return NewResult(reply["id"], to_json(reply, inf_nan_mode="null"), privacy, shows_rows)

    return kind, receipt, await asyncio.to_thread(result)


@contextmanager
def _pointing_into_request() -> Iterator[None]:
    try:
        yield
    except InvalidInput as refusal:
        refusal.pointer = f"/request{refusal.pointer or ''}"
        for fault in refusal.extra.get("errors") or ():
            fault["pointer"] = f"/request{fault['pointer']}"
        raise
