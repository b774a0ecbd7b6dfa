"""Streamed rows on their way into the stored table and the answering model."""

from dataclasses import replace
from io import BytesIO

import polars as pl

from cfaas import engine, telemetry
from cfaas.engine import live
from cfaas.memory.drift import inspect
from cfaas.runtime.memory_store import change_of, notes_of
from cfaas.runtime.storage import encode_table, intact_bytes, stored_table
from cfaas.schemas.spec import Spec
from cfaas.schemas.streams import Raised
from cfaas.tables import conform
from cfaas.tables.sheets import values_of
from cfaas.tables.streamed import with_streamed
from cfaas_compute.diagnostics.drift import FEWEST_ROWS
from cfaas_tenants import Context, Model, NewTable, Stale, TenantStore


def compacted(tenant: TenantStore, context: Context) -> Context:
    """The context once its table holds the streamed rows. Whatever reads a table begins so.

    Where the table is lost, the rows wait for the one that replaces it.
    """
    if not tenant.streams.backlog(context).rows or not (stored := intact_bytes(tenant, context)):
        return context
    with telemetry.stage("compact"):
        earlier = pl.read_parquet(stored)
        table = _with_backlog(tenant, context, earlier)
        _guard(tenant, context, _reference(context, earlier, table), table)
        tenant.contexts.compact(context, NewTable(encode_table(table), table.height))
    return replace(context, table_version=context.table_version + 1)


def differ_in_keys(one: Spec, other: Spec) -> bool:
    return any(
        getattr(one, it) != getattr(other, it) for it in ("time", "entities", "transactions")
    )


def differ_in_types(one: bytes, other: bytes) -> bool:
    """Of two stored tables, in a column that both have."""
    ours, theirs = (pl.read_parquet_schema(BytesIO(table)) for table in (one, other))
    return any(ours[name] != theirs[name] for name in ours.keys() & theirs.keys())


def extended(tenant: TenantStore, context: Context, fitted: engine.Fitted) -> engine.Fitted | None:
    """The model with every row up to the context's data version. None if that needs a fit."""
    if (earlier := stored_table(tenant, context)) is None:
        raise Stale
    with telemetry.stage("extend"):
        table = conform(_with_backlog(tenant, context, earlier), fitted.spec)
        return live.extend_model(fitted, table)


def stage_extension(tenant: TenantStore, model: Model, fitted: engine.Fitted) -> Model | None:
    context = tenant.contexts.get(model.context_id)
    if (context.revision, context.model_version) != (model.revision, model.version):
        raise Stale
    if (found := extended(tenant, context, fitted)) is None:
        return None
    staged = tenant.contexts.stage_model(context, engine.save_model(found), engine.MODEL_FORMAT)
    return replace(model, object=staged.object, size=staged.size, data_version=context.data_version)


def guard_backlog(tenant: TenantStore, context_id: str) -> bool:
    """Whether a column has begun to drift in the streamed rows."""
    context = tenant.contexts.get(context_id)
    if (earlier := stored_table(tenant, context)) is None:
        return False
    return _guard(tenant, context, earlier, _with_backlog(tenant, context, earlier))


def _with_backlog(tenant: TenantStore, context: Context, table: pl.DataFrame) -> pl.DataFrame:
    held = stored.data_version if (stored := tenant.contexts.table(context)) else 0
    if len(segments := tenant.streams.segments(context, held)) != context.data_version - held:
        raise Stale
    if not segments:
        return table
    batches = [pl.read_parquet(segment.data) for segment in segments]
    return with_streamed(table, batches, Spec.model_validate(context.spec))


def _reference(context: Context, earlier: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """A slow stream is compacted a few rows at a time, and judged each time that those add up."""
    time = Spec.model_validate(context.spec).time_column
    is_due = earlier.height // FEWEST_ROWS < table.height // FEWEST_ROWS
    if time not in table.columns or not is_due or table.height - earlier.height >= FEWEST_ROWS:
        return earlier
    in_order = table.sort(values_of(table, str(time)), maintain_order=True)
    return in_order.head(-FEWEST_ROWS) if table.height > FEWEST_ROWS else earlier


def _guard(
    tenant: TenantStore, context: Context, earlier: pl.DataFrame, table: pl.DataFrame
) -> bool:
    """A few rows are the detector's to judge, and neither raise a warning of drift nor end one."""
    if context.lacks or table.height - earlier.height < FEWEST_ROWS:
        return False
    notes = notes_of(tenant, context)
    found = inspect(earlier, table, Spec.model_validate(context.spec), notes.drift).alarms
    found = [alarm for alarm in found if alarm.field not in notes.redefined]
    fresh = sorted({one.field for one in found} - {one.field for one in notes.drift})
    if found or notes.drift:
        change = change_of("table.stored", [], notes={"drift": [one.model_dump() for one in found]})
        alerts = [Raised(kind="drift", column=name).model_dump(exclude_none=True) for name in fresh]
        tenant.alerts.add(context, alerts, change)
        telemetry.metrics.alerts.add(len(alerts), {"kind": "drift"})
    return bool(fresh)
