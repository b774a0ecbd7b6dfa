"""A fit job's work: from a context's latest spec and table to a staged model."""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from cfaas import engine, telemetry
from cfaas.engine.archive import Unreadable
from cfaas.errors import CfaasError, Conflict
from cfaas.messages import say
from cfaas.runtime.backlog import compacted, extended
from cfaas.runtime.memory_store import event_source_for
from cfaas.runtime.retrying import on_conflict
from cfaas.runtime.storage import stored_table
from cfaas.schemas.spec import Spec
from cfaas.tables import conform
from cfaas_budget import Deadline
from cfaas_compute.parallel import ParallelMap
from cfaas_tenants import Context, Damaged, Lease, Missing, Model, Stale, Store, TenantStore

FIT_SHARE = 0.9
"""The fit's share of a job's progress. The rest is compiling and publishing."""
REPORT_SECONDS = 0.2
SHARDED_ROWS = 50_000
"""On a smaller table, starting tasks takes longer than they save."""


def fit_context(store: Store, lease: Lease, shards: ParallelMap = map) -> Model:
    """Raises `Stale`, at the next report of progress, once the job is no longer this worker's."""
    tenant = store.tenant(lease.job.tenant_id)
    next_report = Deadline.after(0)

    def report(share: float, stage: str) -> None:
        nonlocal next_report
        if next_report.passed():
            store.queue.report(lease, FIT_SHARE * share, stage)
            next_report = Deadline.after(REPORT_SECONDS)

    with telemetry.stage("fit"):
        report(0, say("Reading the table"))
        context, table = _latest(tenant, lease.job.context_id)
        spec = Spec.model_validate(context.spec)
        parallel: ParallelMap = shards if len(table) >= SHARDED_ROWS else map
        table = conform(table, spec)
        fitted = engine.fit_model(
            spec,
            table,
            report,
            memory=event_source_for(tenant, context, spec, table),
            sibling=_model_of(tenant, _sibling(tenant, context, spec)),
            parallel=parallel,
            earlier=_model_of(tenant, context),
        )
        # So that answers do not lose, for a moment, the rows that were streamed meanwhile.
        with suppress(Stale, CfaasError):
            now = tenant.contexts.get(context.id)
            is_behind = now.revision == context.revision and now.data_version > context.data_version
            if is_behind and (found := extended(tenant, now, fitted)):
                fitted, context = found, replace(context, data_version=now.data_version)
        return tenant.contexts.stage_model(context, engine.save_model(fitted), engine.MODEL_FORMAT)


@on_conflict
def _latest(tenant: TenantStore, context_id: str) -> tuple[Context, pl.DataFrame]:
    context = compacted(tenant, tenant.contexts.get(context_id))
    if (table := stored_table(tenant, context)) is None:
        raise Conflict(say("'{name}' has no table to fit.", name=context.name), code="no_table")
    return context, table


def _sibling(tenant: TenantStore, context: Context, spec: Spec) -> Context | None:
    """The context that lends its event types."""
    name = spec.memory.sibling
    return tenant.contexts.find(name) if name and name != context.name else None


def _model_of(tenant: TenantStore, context: Context | None) -> engine.Fitted | None:
    model = tenant.contexts.model(context) if context else None
    if model is None or model.format != engine.MODEL_FORMAT:
        return None
    try:
        return engine.load_model(tenant.contexts.read(model))
    except (Missing, Damaged, Unreadable):
        return None  # It was withdrawn or damaged.
