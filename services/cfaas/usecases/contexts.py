"""A context's spec and table. Each change that needs a refit queues one in the same commit."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from io import BytesIO
from typing import IO, Any

from cfaas import telemetry
from cfaas.errors import Conflict, InvalidInput
from cfaas.memory.reasons import drift_warning
from cfaas.memory.subjects import Subject
from cfaas.messages import say
from cfaas.runtime.access import Caller
from cfaas.runtime.backlog import compacted, differ_in_keys, differ_in_types
from cfaas.runtime.erasing import finish_erasure
from cfaas.runtime.lookup import error_of, find_context, model_notice
from cfaas.runtime.memory_store import forget_derived, noted_upload, notes_of, outdated_by
from cfaas.runtime.retrying import on_conflict
from cfaas.runtime.sandbox import Sandbox
from cfaas.runtime.service import Service
from cfaas.runtime.storage import intact_bytes, stored_bytes
from cfaas.runtime.table_work import Preparation, lacking
from cfaas.schemas.common import is_blank
from cfaas.schemas.contexts import ContextInfo, JobInfo
from cfaas.schemas.draft import Draft, DraftHints
from cfaas.schemas.parsing import parse_spec
from cfaas.schemas.report import Accepted
from cfaas.schemas.spec import Privacy, Spec
from cfaas.tables import draft_spec
from cfaas.usecases.preconditions import check_match, check_none_match, etag
from cfaas_tenants import Context, ContextChange, Erasure, Job, TenantStore
from cfaas_tenants.previous import KEPT_SECONDS
from cfaas_tenants.versions import Part, Previous

TABLE_NOTES = {"drift", "redefined", "conventions", "data_at"}
"""What memory notes about the current table."""


@dataclass(frozen=True, slots=True)
class Upload:
    """A table as it was sent, perhaps with its spec."""

    table: IO[bytes]
    spec: bytes | None = None


def describe_context(store: TenantStore, context: Context) -> ContextInfo:
    model, job = store.contexts.model(context), store.jobs.latest(context.id)
    current = model is not None and model.readable and model.revision == context.revision
    status = {
        "etag": etag(context.id, context.revision),
        "rows": store.contexts.rows(context),
        "table_version": context.table_version,
        "model_version": context.model_version,
        "memory_version": context.memory_version,
        "streamed_rows": store.streams.backlog(context).rows,
        "data_version": context.data_version,
        "answering_data_version": model.data_version if model else 0,
        "current": current,
        "notice": None if current else model_notice(context, job),
        "updated_at": context.updated_at,
        "rollback": _describe_previous(store, context),
    }
    pending = job.id if job and job.finished_at is None else None
    return ContextInfo.model_validate(
        context.spec | {"name": context.name, "job": pending, "status": status}
    )


def last_changed(previous: Mapping[Part, Previous]) -> list[Part]:
    last = max((one.revision for one in previous.values()), default=0)
    return sorted(part for part, one in previous.items() if one.revision == last)


def describe_job(job: Job) -> JobInfo:
    return JobInfo.model_validate(asdict(job) | {"error": error_of(job)})


def context_to_change(
    store: TenantStore,
    name: str,
    if_match: str | None,
    if_none_match: str | None = None,
    *,
    may_create: bool = False,
) -> Context:
    context = store.contexts.find(name) if may_create else find_context(store, name)
    current = etag(context.id, context.revision) if context else None
    check_match(if_match, current)
    check_none_match(if_none_match, current)
    if context is None and is_blank(name):
        raise InvalidInput(say("A name must not be blank."))
    return context or store.contexts.blank(name)


async def draft(service: Service, caller: Caller, table: IO[bytes], hints: DraftHints) -> Draft:
    work = partial(service.sandbox.run, partial(draft_spec, hints=hints), table)
    return await service.chore(caller, work)


async def put_spec(
    service: Service,
    caller: Caller,
    name: str,
    text: bytes,
    if_match: str | None,
    if_none_match: str | None = None,
) -> ContextInfo:
    """Create the context or replace its spec. A table that still suits it is fitted again."""
    store, sandbox = caller.store, service.sandbox

    @on_conflict
    def write() -> ContextInfo:
        context, job = (
            context_to_change(store, name, if_match, if_none_match, may_create=True),
            None,
        )
        change = respecified(caller, context, spec := _parsed(sandbox, text))
        if change.spec is not None or _was_given_up(store, context):
            context = compacted(store, context)
            stored = intact_bytes(store, context)
            lacks = sandbox.run(partial(lacking, spec), BytesIO(stored)) if stored else []
            job = store.contexts.revise(context, replace(change, lacks=lacks))
        described = describe_context(store, find_context(store, name))
        return described.model_copy(update={"job": job or described.job})

    return await service.chore(caller, write)


async def put_table(
    service: Service,
    caller: Caller,
    name: str,
    upload: Upload,
    *,
    append: bool = False,
    accept_drift: bool = False,
    if_match: str | None = None,
    if_none_match: str | None = None,
) -> Accepted:
    """Replace the table, or add rows to it. A spec that comes with it is stored with it, or not."""
    store, sandbox = caller.store, service.sandbox

    @on_conflict
    def write() -> Accepted:
        may_create = upload.spec is not None
        context = context_to_change(store, name, if_match, if_none_match, may_create=may_create)
        spec = (
            Spec.model_validate(context.spec)
            if upload.spec is None
            else _parsed(sandbox, upload.spec)
        )
        change = respecified(caller, context, spec)
        with suppress(*([] if append else [InvalidInput])):  # A new table must always get in.
            context = compacted(store, context)
        stored = (stored_bytes if append else intact_bytes)(store, context)
        notes = notes_of(store, context, *change.memory)
        preparation = Preparation(
            spec=spec,
            stored=stored,
            alarms=notes.drift,
            redefined=notes.redefined,
            conventions=notes.conventions,
            append=append,
            accept_drift=accept_drift,
            max_rows=caller.plan.max_rows,
        )
        prepared = sandbox.run(preparation, upload.table, beside=len(stored or b""))
        drifted, noted = noted_upload(notes, prepared.inspection, prepared.report, append)
        change = replace(change, table=prepared.table, memory=[*change.memory, noted])
        if stored and stored != prepared.table.data:
            change = keeping_table(store, context, change)
            if differ_in_types(stored, prepared.table.data):
                change = replace(change, reshapes=True)
        elif context.table_version and not stored:
            prepared.report.notes.append(
                say("The stored table was damaged or missing, so this was not compared with it.")
            )
        job = store.contexts.revise(context, change)
        return Accepted(job=job, report=prepared.report, warnings=[*map(drift_warning, drifted)])

    return await service.chore(caller, write)


async def delete_context(
    service: Service, caller: Caller, name: str, if_match: str | None
) -> Erasure:
    @on_conflict
    def delete() -> Erasure:
        return caller.store.contexts.delete(context_to_change(caller.store, name, if_match))

    erasure = await service.errand(caller, delete)
    service.models.drop(lambda model: model.context_id == erasure.context_id)
    return await finish_erasure(service.store, erasure)


async def cancel_job(service: Service, caller: Caller, job_id: str) -> Job:
    jobs = caller.store.jobs
    if (job := await asyncio.to_thread(jobs.get, job_id)).finished_at:
        raise Conflict(
            say("The job has already ended, as '{state}'.", state=job.state), code="job_ended"
        )
    cause = say("It was cancelled. Put the spec or the table again to start another.")
    await service.errand(caller, partial(jobs.cancel, job, "cancelled", cause))
    return await asyncio.to_thread(jobs.get, job_id)


def _parsed(sandbox: Sandbox, text: bytes) -> Spec:
    return sandbox.run(parse_spec, BytesIO(text))


def respecified(caller: Caller, context: Context, spec: Spec) -> ContextChange:
    """The change that gives the context this spec. It holds no spec if that is the same."""
    plan, earlier = caller.plan, Spec.model_validate(context.spec) if context.revision else None
    change = ContextChange(
        max_contexts=plan.max_contexts,
        max_bytes=plan.max_bytes,
        traceparent=telemetry.traceparent(),
    )
    if earlier != spec:
        change = replace(change, spec=spec.model_dump(mode="json", exclude_unset=True))
    if earlier and earlier != spec:
        stale = outdated_by(caller.store, context, spec)
        reshapes = differ_in_keys(earlier, spec)
        change = replace(change, memory=[stale], reshapes=reshapes, keeps={"spec": context.spec})
        if hides_more(spec.privacy, earlier.privacy):
            forgetting = forget_derived(caller.store, context, Subject({}))
            clearing = caller.store.alerts.clearing(context.id)
            change = replace(change, withdraw=True, also=[forgetting, clearing])
    # A model that was held back for want of columns does not answer again when they come.
    return replace(change, withdraw=change.withdraw or bool(context.lacks))


def keeping_table(store: TenantStore, context: Context, change: ContextChange) -> ContextChange:
    """The same change, after which a rollback can bring back the context's present table."""
    noted = notes_of(store, context).model_dump(mode="json", include=TABLE_NOTES)
    return replace(change, keeps={**change.keeps, "table": noted})


def _describe_previous(store: TenantStore, context: Context) -> dict[str, Any] | None:
    if not (previous := store.previous.of(context)):
        return None
    rows = {table.version: table.rows for table in store.contexts.tables(context)}
    described: dict[str, Any] = {"parts": last_changed(previous), "spec": None, "table": None}
    for part, one in previous.items():
        times = {"replaced_at": one.replaced_at, "expires_at": one.replaced_at + KEPT_SECONDS}
        version = one.table_version or 0
        described[part] = times | {"version": version, "rows": rows.get(version, 0)}
    return described


def _was_given_up(store: TenantStore, context: Context) -> bool:
    job = store.jobs.latest(context.id)
    return job is not None and job.state == "failed"


def hides_more(new: Privacy | None, old: Privacy | None) -> bool:
    """Then the earlier spec's model may not go on answering."""
    return bool(new and (not old or new.subject != old.subject or new.min_group > old.min_group))


def has_become_stricter(context: Context, rule_then: dict[str, Any] | None) -> bool:
    """Then the context's privacy rule might now refuse what was shown under `rule_then`."""
    rules = context.spec.get("privacy"), rule_then
    return hides_more(*(Privacy(**rule) if rule else None for rule in rules))
