"""Erases rows, with all that derives from them."""

from dataclasses import asdict

from cfaas.errors import Conflict
from cfaas.messages import say
from cfaas.runtime.access import Caller, require_audit_room
from cfaas.runtime.erasing import Fingerprint, erase_where
from cfaas.runtime.retrying import on_conflict
from cfaas.runtime.service import Service
from cfaas.schemas.audit import ErasureReceipt
from cfaas.schemas.common import Where
from cfaas.usecases.contexts import context_to_change
from cfaas_tenants import Erasure


async def erase_rows(
    service: Service, caller: Caller, name: str, where: Where, if_match: str | None
) -> ErasureReceipt:
    store = caller.store

    @on_conflict
    def write() -> Erasure:
        context = context_to_change(store, name, if_match)
        if not context.table_version:
            raise Conflict(
                say("'{name}' has no table, and so no rows to erase.", name=name), code="no_table"
            )
        if erasure := erase_where(store, context, where):
            return erasure
        require_audit_room(caller)
        return store.erasures.found_nothing(context.id, Fingerprint.of(where, []).stored)

    erasure = await service.chore(caller, write)
    if erasure.job_id:
        service.models.drop(lambda model: model.context_id == erasure.context_id)
    return receipt(erasure)


def receipt(erasure: Erasure) -> ErasureReceipt:
    note = say("Backups and copies made before this erasure are untouched.")
    if erasure.scope == "rows" and not erasure.job_id:
        note = say("No row matched, so nothing has changed. Check the filter's spelling.")
    state = "done" if erasure.finished_at else "running"
    shown = {"state": state, "job": erasure.job_id, "cause": erasure.obstacle, "note": note}
    return ErasureReceipt.model_validate(asdict(erasure) | shown)
