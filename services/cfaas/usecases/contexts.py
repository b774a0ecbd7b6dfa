"""A context's spec and table. Each change that needs a refit queues one in the same commit."""

from collections.abc import Callable
from typing import Any, TypeVar

import polars as pl

from cfaas import telemetry
from cfaas.errors import InvalidInput
from cfaas.memory.reasons import drift_warning
from cfaas.runtime.access import Caller
from cfaas.runtime.lookup import find_context, model_notice
from cfaas.runtime.memory_store import guard_upload, outdated_by
from cfaas.runtime.storage import encode_table, stored_table
from cfaas.schemas.contexts import ContextInfo
from cfaas.schemas.report import Accepted
from cfaas.schemas.spec import Spec
from cfaas.tables import append_rows, conform, read_table
from cfaas.usecases.preconditions import check_match, etag
from cfaas_tenants import Context, Erasure, Overtaken, Stale, TenantStore

Result = TypeVar("Result")

WRITE_ATTEMPTS = 8


def describe_context(store: TenantStore, context: Context) -> ContextInfo:
    model, job = store.contexts.model(context), store.jobs.latest(context.id)
    current = model is not None and model.readable and model.revision == context.revision
    status = {
        "etag": etag(context.id, context.revision),
        "rows": store.contexts.rows(context),
        "table_version": context.table_version,
        "model_version": context.model_version,
        "memory_version": context.memory_version,
        "current": current,
        "notice": None if current else model_notice(context, job),
        "updated_at": context.updated_at,
    }
    pending = job.id if job and job.finished_at is None else None
    return ContextInfo.model_validate(
        context.spec | {"name": context.name, "job": pending, "status": status}
    )


def put_spec(caller: Caller, name: str, spec: Spec, if_match: str | None) -> ContextInfo:
    """Create the context or replace its spec. A table that still suits it is fitted again."""
    contexts = caller.store.contexts
    document: dict[str, Any] = spec.model_dump(mode="json", exclude_unset=True)

    def write() -> str | None:
        context = contexts.find(name)
        check_match(if_match, etag(context.id, context.revision) if context else None)
        if context is None:
            contexts.create(name, document, caller.plan.max_contexts)
        elif Spec.model_validate(context.spec) != spec:
            refit = _suits(stored_table(caller.store, context), spec)
            stale = outdated_by(caller.store, context, spec)
            return contexts.replace_spec(
                context,
                document,
                refit=refit,
                traceparent=telemetry.traceparent(),
                memory=stale,
                withdraw=_hides_more(spec, Spec.model_validate(context.spec)),
            )
        return None

    job = retried(write)
    described = describe_context(caller.store, find_context(caller.store, name))
    return described.model_copy(update={"job": job or described.job})


def put_table(
    caller: Caller,
    name: str,
    data: bytes,
    content_type: str | None = None,
    *,
    append: bool = False,
    if_match: str | None = None,
) -> Accepted:
    """Replace the table, or add rows to it."""

    def write() -> Accepted:
        context = find_context(caller.store, name)
        check_match(if_match, etag(context.id, context.revision))
        spec = Spec.model_validate(context.spec)
        earlier = stored_table(caller.store, context)
        if earlier is None or not append:
            upload = read_table(data, spec, content_type)
            table = upload.table
        else:
            earlier = _conformed_for_append(earlier, spec)
            upload = read_table(data, spec, content_type, like=earlier.schema)
            table = append_rows(earlier, upload.table, spec)
        if table.height > caller.plan.max_rows:
            raise InvalidInput(
                f"The table would have {table.height:,} rows; the plan allows"
                f" {caller.plan.max_rows:,}. Send fewer, or ask for a higher 'max_rows'.",
                code="quota_exceeded",
            )
        drifted, notes = guard_upload(caller.store, context, earlier, table)
        job = caller.store.contexts.replace_table(
            context,
            encode_table(table),
            table.height,
            telemetry.traceparent(),
            memory=notes,
            quota=caller.plan.max_bytes,
        )
        return Accepted(job=job, report=upload.report, warnings=list(map(drift_warning, drifted)))

    return retried(write)


def delete_context(caller: Caller, name: str, if_match: str | None) -> Erasure:
    def write() -> Erasure:
        context = find_context(caller.store, name)
        check_match(if_match, etag(context.id, context.revision))
        return caller.store.erasures.finish(caller.store.contexts.delete(context))

    return retried(write)


def retried(write: Callable[[], Result]) -> Result:
    """Read, change and write again for as long as another writer gets there first."""
    for _ in range(WRITE_ATTEMPTS - 1):
        try:
            return write()
        except (Stale, Overtaken):
            continue
    return write()


def _hides_more(spec: Spec, earlier: Spec) -> bool:
    """Then the earlier spec's model may not go on answering."""
    new, old = spec.privacy, earlier.privacy
    return bool(new and (not old or new.subject != old.subject or new.min_group > old.min_group))


def _suits(table: pl.DataFrame | None, spec: Spec) -> bool:
    # Uploads drop unnamed columns, so a spec that names a new one must come before its table.
    if table is None or not set(spec.columns) <= set(table.columns):
        return False
    conform(table, spec)
    return True


def _conformed_for_append(table: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    for name in spec.columns:
        if name not in table.columns:
            raise InvalidInput(
                f"The stored rows have no column '{name}'. Replace the whole table, with PUT.",
                code="missing_column",
            )
    return conform(table, spec)
