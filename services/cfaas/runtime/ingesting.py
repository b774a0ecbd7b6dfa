"""What an Estimator does with streamed rows: read them, score them, and commit both at once.

Its state for a context is a cache. A commit names the data version that it was scored on, and is
refused if another has come between, so a second Estimator or a restart can lose or repeat nothing.
"""

import asyncio
import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import polars as pl
from cachetools import LRUCache
from pydantic_core import to_json

from cfaas import engine, telemetry
from cfaas.engine import live
from cfaas.errors import Conflict
from cfaas.memory.anchor import Anchor
from cfaas.memory.locator import EventLocator
from cfaas.memory.provisional import provisional_anchor
from cfaas.memory.tombstones import Tombstones
from cfaas.messages import say
from cfaas.runtime.alerts import shown_alert
from cfaas.runtime.lookup import find_context, model_notice
from cfaas.runtime.memory_store import anchors_of, change_of, new_anchor_id, notes_of
from cfaas.runtime.models import WATCH_SECONDS, ModelCache
from cfaas.runtime.storage import encode_table, stored_table
from cfaas.schemas.spec import Spec
from cfaas.schemas.streams import Raised
from cfaas.tables.streamed import BatchReader
from cfaas_budget import Lanes, Plan, streaming_cost
from cfaas_tenants import (
    Actor,
    Arrival,
    Context,
    Debit,
    Model,
    NewTable,
    Record,
    Stale,
    Store,
    StoredAlert,
    StoreError,
    TenantStore,
    new_id,
)

LEAST_BYTES = 2**20
"""What a context's state counts as, before it has a model."""


@dataclass(frozen=True, slots=True)
class Batch:
    """Rows as they were sent, and who pays for them."""

    tenant_id: str
    tenant_revision: int
    actor: Actor
    plan: Plan
    name: str
    body: bytes
    idempotency_key: str | None

    @property
    def partition(self) -> str:
        return hashlib.sha256(to_json([self.tenant_id, self.name])).hexdigest()

    @property
    def request(self) -> bytes:
        """What the audit trail keeps. The rows themselves are in the table alone."""
        digest = hashlib.sha256(self.partition.encode() + self.body).hexdigest()
        return to_json({"business_context": self.name, "sha256": digest})


@dataclass(frozen=True, slots=True)
class _State:
    revision: int
    table_version: int
    """The one that `reader` knows."""
    reader: BatchReader
    model: Model | None = None
    watch: live.Watch | None = None
    data_version: int = 0
    """The last that `watch` holds."""


class Ingester:
    """It lives in one event loop."""

    def __init__(self, store: Store, models: ModelCache, max_bytes: int) -> None:
        self._store, self._models = store, models
        most = max(max_bytes, LEAST_BYTES)
        self._states = LRUCache[str, _State](
            most, lambda its: min(its.watch.fitted.nbytes if its.watch else LEAST_BYTES, most)
        )
        self._lanes = Lanes(running=1, waiting=10_000, total=10_000)
        self._sweeper: asyncio.Task[None] | None = None

    async def ingest(self, batch: Batch) -> Record:
        # A thread cannot be stopped, so the batch keeps its turn even if its caller leaves.
        return await asyncio.shield(self._ingest(batch))

    async def _ingest(self, batch: Batch) -> Record:
        tenant = self._store.tenant(batch.tenant_id, batch.actor)
        async with self._lanes.turn(batch.partition):
            context, model = await asyncio.to_thread(_streamable, tenant, batch.name)
            state = self._states.get(context.id)
            versions = context.revision, context.table_version
            if state is None or (state.revision, state.table_version) != versions:
                reader = await asyncio.to_thread(_reader, tenant, context)
                if state and state.revision == context.revision:
                    state = replace(state, table_version=context.table_version, reader=reader)
                else:
                    state = _State(*versions, reader)
                self._keep(context, state)
            with telemetry.stage("parse"):
                rows = await asyncio.to_thread(state.reader.read, batch.body)
            if model is None:
                state = _State(*versions, state.reader)
            elif not _serves(state, model, rows):
                watch = await asyncio.to_thread(live.Watch.of, await self._models.get(model))
                state = replace(state, model=model, watch=watch, data_version=model.data_version)
                self._keep(context, state)
            record, state = await asyncio.to_thread(_commit, tenant, context, state, batch, rows)
            self._keep(context, state)
            return record

    def _keep(self, context: Context, state: _State) -> None:
        self._states[context.id] = state
        if self._sweeper is None or self._sweeper.done():
            self._sweeper = asyncio.create_task(self._sweep())

    async def _sweep(self) -> None:
        """An erasure or a deletion must reach what is held here too."""
        while self._states:
            await asyncio.sleep(WATCH_SECONDS)
            held = {key: state.revision for key, state in self._states.items()}
            with suppress(StoreError):
                revisions = await asyncio.to_thread(self._store.revisions, held)
                for key in (key for key, its in held.items() if revisions.get(key) != its):
                    self._states.pop(key, None)


def _streamable(tenant: TenantStore, name: str) -> tuple[Context, Model | None]:
    """With the model that can score its rows, if there is one."""
    context, model = tenant.contexts.answering(name)
    context = context or find_context(tenant, name)
    if context.lacks or not context.table_version:
        code = "needs_data" if context.lacks else "no_table"
        raise Conflict(model_notice(context, None), code=code)
    is_current = (
        model and model.format == engine.MODEL_FORMAT and model.revision == context.revision
    )
    return context, model if is_current and context.spec.get("time") else None


def _reader(tenant: TenantStore, context: Context) -> BatchReader:
    table = stored_table(tenant, context)
    if table is None or table.is_empty():
        detail = say("'{name}' has no rows to add to. Upload a table first.", name=context.name)
        raise Conflict(detail, code="no_table")
    spec = Spec.model_validate(context.spec)
    return BatchReader.of(table, spec, notes_of(tenant, context).conventions)


def _serves(state: _State, model: Model, rows: pl.DataFrame) -> bool:
    if not (state.watch and state.model) or state.model.version != model.version:
        return False
    return state.model.object == model.object or state.watch.coder.reaches(rows)


def _commit(
    tenant: TenantStore, context: Context, state: _State, batch: Batch, rows: pl.DataFrame
) -> tuple[Record, _State]:
    watch, scored, raised, version = state.watch, 0, [], context.data_version + 1
    if watch:
        with telemetry.stage("detect"):
            watch, new = _caught_up(tenant, context, watch, state.data_version).adding(rows)
            scored, raised = len(new), _raised(tenant, context, watch, watch.sightings(new))
    anchors, record_id = [anchor for anchor, _ in raised], new_id("ans")

    def reply(alerts: list[StoredAlert]) -> bytes:
        counts = {"accepted": rows.height, "scored": scored, "data_version": version}
        shown = [one.model_dump(mode="json") for one in map(shown_alert, alerts, anchors)]
        return to_json(
            counts | {"id": record_id, "alerts": shown, "trace_id": batch.actor.trace_id}
        )

    plan = batch.plan
    debit = Debit(
        key_id=batch.actor.key_id,
        tenant_revision=batch.tenant_revision,
        context=context,
        cost=streaming_cost(rows.height),
        refilled=plan.refilled,
        request=batch.request,
        trace_id=batch.actor.trace_id,
        idempotency_key=batch.idempotency_key,
        kind="stream",
    )
    arrival = Arrival(
        NewTable(encode_table(rows), rows.height),
        [alert.model_dump(mode="json", exclude_none=True) for _, alert in raised],
        change_of("anchors.sighted", anchors),
        plan.max_rows,
        plan.max_bytes,
    )
    with telemetry.stage("audit"):
        record = tenant.streams.append(arrival, debit, record_id, reply)
    if record.id != record_id:
        return record, state
    telemetry.metrics.credits.add(record.header.charged, {"kind": "stream"})
    telemetry.metrics.streamed_rows.add(rows.height)
    telemetry.metrics.alerts.add(len(raised), {"kind": "event"})
    return record, replace(state, watch=watch, data_version=version)


def _caught_up(tenant: TenantStore, context: Context, watch: live.Watch, held: int) -> live.Watch:
    """With the rows that others have committed, whose alerts were raised with them."""
    if held >= context.data_version:
        return watch
    segments = tenant.streams.segments(context, held)
    if len(segments) != context.data_version - held:
        raise Stale
    batches = [pl.read_parquet(segment.data) for segment in segments]
    return watch.adding(pl.concat(batches, how="diagonal_relaxed"))[0]


def _raised(
    tenant: TenantStore, context: Context, watch: live.Watch, sightings: list[live.Sighting]
) -> list[tuple[Anchor, Raised]]:
    if not sightings:
        return []
    spec, places = watch.fitted.spec, watch.coder.locator
    anchors, found = anchors_of(tenant, context), []
    admit = partial(
        provisional_anchor,
        anchors=anchors,
        tombstones=Tombstones(context.id, spec.entities, notes_of(tenant, context).tombstones),
        locator=EventLocator(watch.coder.calendar, places.locate),
        spec=spec,
        new_id=new_anchor_id,
        data_version=context.data_version + 1,
    )
    for seen in sorted(sightings, key=lambda one: one.candidate.shape.start):
        if (event := live.event_of(watch, seen)) and (anchor := admit(event)):
            anchors.append(anchor)
            alert = Raised(
                kind="event",
                anchor=anchor.id,
                size=seen.size,
                sigmas=anchor.sigmas,
                causes=live.causes_of(watch, seen, event),
                **event.model_dump(include={"outcome", "where", "start"}),
            )
            found.append((anchor, alert))
    return found
