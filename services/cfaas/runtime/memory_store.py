"""Memory between the store and its rules: what fits, uploads and erasures read and write."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

import polars as pl

from cfaas.engine import Fitted
from cfaas.memory import erasing
from cfaas.memory.admission import MemoryEventSource
from cfaas.memory.anchor import Anchor, Meanings, gone_stale
from cfaas.memory.decay import learn_type_weights
from cfaas.memory.drift import Alarm, Inspection, inspect
from cfaas.memory.notes import Notes
from cfaas.memory.reconcile import FitResult, reconcile
from cfaas.memory.tombstones import Tombstones
from cfaas.schemas.common import Where
from cfaas.schemas.spec import Spec
from cfaas_tenants import (
    Context,
    Lease,
    MemoryChange,
    Model,
    Overtaken,
    Revision,
    Rider,
    Stale,
    TenantStore,
    new_id,
)

Result = TypeVar("Result")

ATTEMPTS = 20

new_anchor_id = partial(new_id, "anc")


def opened(revision: Revision) -> Anchor:
    anchor = Anchor.model_validate_json(revision.body)
    anchor.recorded_at = datetime.fromtimestamp(revision.recorded_at, UTC)
    return anchor


def anchors_of(store: TenantStore, context: Context) -> list[Anchor]:
    return [opened(revision) for revision in store.anchors.current(context.id)]


def notes_of(store: TenantStore, context: Context) -> Notes:
    return Notes.of(store.anchors.notes(context.id))


def change_of(
    kind: str,
    anchors: Sequence[Anchor],
    told: dict[str, Any] | None = None,
    notes: dict[str, Any] | None = None,
) -> MemoryChange:
    """The audit record lists each anchor's new version, with what a person `told` memory."""
    listed = [{"id": one.id, "version": one.version, "why": one.why} for one in anchors]
    written = [Revision(one.id, one.revision, _body(one)) for one in anchors]
    return MemoryChange(kind, {**(told or {}), "anchors": listed}, written, notes or {})


def unless_overtaken(write: Callable[[], Result]) -> Result:
    """Read, decide and write again for as long as another writer gets to an anchor first."""
    for _ in range(ATTEMPTS):
        try:
            return write()
        except Overtaken:
            continue
    raise Stale


def event_source_for(
    store: TenantStore, context: Context, spec: Spec, table: pl.DataFrame
) -> MemoryEventSource | None:
    tombstones = Tombstones(context.id, spec.entities, notes_of(store, context).tombstones)
    return MemoryEventSource.of(anchors_of(store, context), tombstones, spec, table, new_anchor_id)


def publish_model(store: TenantStore, model: Model, fitted: Fitted, lease: Lease) -> None:
    """Make `model` answer and write what it taught memory, in one step."""

    def publish() -> None:
        context = store.contexts.get(model.context_id)
        # Anchors before notes, so that one deleted in between is known by its tombstone.
        anchors, notes = anchors_of(store, context), notes_of(store, context)
        spec, type_weights = Spec.model_validate(context.spec), learn_type_weights(anchors)
        tombstones = Tombstones(context.id, fitted.spec.entities, notes.tombstones)
        fit, drifting = FitResult.of(fitted), [alarm.field for alarm in notes.drift]
        revised = reconcile(anchors, fit, spec, tombstones, type_weights, drifting) if fit else []
        learned = {} if type_weights == notes.tastes else {"tastes": type_weights}
        change = change_of("anchors.learned", revised, {"job": lease.job.id}, learned)
        # The model before this one may hold an anchor that was deleted.
        store.contexts.publish(model, lease, change, alone=bool(notes.tombstones))

    unless_overtaken(publish)


def outdated_by(store: TenantStore, context: Context, spec: Spec) -> MemoryChange:
    """What the context's next spec does to its anchors."""
    notes, before = notes_of(store, context), Meanings(Spec.model_validate(context.spec))
    redefined = {name for name in spec.columns if before.of(name) != Meanings(spec).of(name)}
    guarded = {
        "redefined": sorted(redefined.union(notes.redefined)),
        "drift": [alarm.model_dump() for alarm in notes.drift if alarm.field not in redefined],
    }
    stale = gone_stale(anchors_of(store, context), spec)
    return change_of("anchors.stale", stale, notes=guarded if redefined else {})


def guard_upload(
    store: TenantStore, context: Context, earlier: pl.DataFrame | None, table: pl.DataFrame
) -> tuple[list[Alarm], MemoryChange]:
    """The fields that have drifted once `table` replaces `earlier`, and the notes to keep."""
    notes, found = notes_of(store, context), Inspection(table.height, [])
    if earlier is not None:
        found = inspect(earlier, table, Spec.model_validate(context.spec), notes.drift)
    alarms = [alarm for alarm in found.alarms if alarm.field not in notes.redefined]
    kept: dict[str, Any] = {"drift": [alarm.model_dump() for alarm in alarms]}
    if found.new_rows:
        kept |= {"data_at": time.time(), "redefined": None}
    return alarms, change_of("table.stored", [], notes=kept)


def forget_derived(store: TenantStore, context: Context, where: Where) -> Rider:
    """For the transaction that erases the rows that match `where`."""

    def rewrite(revisions: list[Revision]) -> list[Revision]:
        kept = []
        for _, group in groupby(revisions, lambda revision: revision.id):
            history = {revision: opened(revision) for revision in group}
            if erasing.outlives(list(history.values()), where):
                kept += [
                    Revision(
                        old.id,
                        old.revision,
                        _body(erasing.unmeasured(anchor)),
                        old.recorded_at,
                        old.replaced_at,
                    )
                    for old, anchor in history.items()
                ]
        return kept

    return store.anchors.rewriting(context.id, rewrite, {"drift": None})


def _body(anchor: Anchor) -> str:
    return anchor.model_dump_json(exclude={"recorded_at"})
