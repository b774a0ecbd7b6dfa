"""Puts back a context's previous spec, table or both. It is a change like any other."""

from dataclasses import replace
from functools import partial
from io import BytesIO

from cfaas.errors import Conflict
from cfaas.messages import say
from cfaas.runtime.access import Caller
from cfaas.runtime.backlog import compacted
from cfaas.runtime.lookup import find_context
from cfaas.runtime.memory_store import change_of, notes_of
from cfaas.runtime.retrying import on_conflict
from cfaas.runtime.service import Service
from cfaas.runtime.storage import intact_bytes, table_bytes
from cfaas.runtime.table_work import lacking
from cfaas.schemas.contexts import ContextInfo, ContextRollback
from cfaas.schemas.spec import Spec
from cfaas.tables.limits import check_quota
from cfaas.usecases.contexts import (
    context_to_change,
    describe_context,
    keeping_table,
    last_changed,
    respecified,
)
from cfaas_tenants import Context, ContextChange, NewTable, Stale
from cfaas_tenants.versions import Previous


async def roll_back(
    service: Service, caller: Caller, name: str, wanted: ContextRollback, if_match: str | None
) -> ContextInfo:
    store = caller.store

    @on_conflict
    def write() -> ContextInfo:
        context = compacted(store, context_to_change(store, name, if_match))
        previous = store.previous.of(context)
        parts = sorted(set(wanted.parts or last_changed(previous)))
        if not parts or not previous.keys() >= set(parts):
            raise _nothing_kept(name)
        spec = Spec.model_validate(previous["spec"].body if "spec" in parts else context.spec)
        change = replace(respecified(caller, context, spec), rolls_back=parts)
        stored = intact_bytes(store, context)
        if "table" in parts:
            if stored:
                change = keeping_table(store, context, change)
            table = _table_of(caller, context, previous["table"])
            change, stored = (
                _with_table(caller, context, change, table, previous["table"]),
                table.data,
            )
        if stored and (lacks := service.sandbox.run(partial(lacking, spec), BytesIO(stored))):
            raise _would_lack(lacks)
        job = store.contexts.revise(context, change)
        return describe_context(store, find_context(store, name)).model_copy(update={"job": job})

    return await service.chore(caller, write)


def _table_of(caller: Caller, context: Context, previous: Previous) -> NewTable:
    for table in caller.store.contexts.tables(context):
        if table.version != previous.table_version:
            continue
        check_quota(table.rows, caller.plan.max_rows)
        if (data := table_bytes(caller.store, context, table)) is None:
            detail = say("The previous table is damaged or missing. Upload its file again.")
            raise Conflict(detail, code="table_damaged")
        return NewTable(data, table.rows)
    raise Stale


def _with_table(
    caller: Caller, context: Context, change: ContextChange, table: NewTable, previous: Previous
) -> ContextChange:
    """Its warnings of drift and its conventions come back with it."""
    noted = dict(previous.body)
    if "spec" not in change.rolls_back:
        since = notes_of(caller.store, context).redefined
        noted["redefined"] = sorted({*noted["redefined"], *since})
    notes = change_of("context.rolled_back", [], notes=noted)
    return replace(change, table=table, memory=[*change.memory, notes])


def _nothing_kept(name: str) -> Conflict:
    detail = say(
        "'{name}' keeps no such previous version. It has had none, or that has expired, or an"
        " erasure has removed it.",
        name=name,
    )
    return Conflict(detail, code="no_previous_version")


def _would_lack(columns: list[str]) -> Conflict:
    detail = say(
        "The table would then lack columns that the spec names: {names}. Nothing has changed."
        " Roll back the spec and the table together, or change the spec first.",
        names=", ".join(columns),
    )
    return Conflict(detail, code="needs_data", columns=columns)
