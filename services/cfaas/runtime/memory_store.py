"""Memory between the store and its rules: what fits, uploads and erasures read and write."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from typing import Any

import polars as pl

from cfaas.engine import Fitted
from cfaas.memory import erasing
from cfaas.memory.admission import MemoryEventSource
from cfaas.memory.anchor import Anchor, Meanings, gone_stale
from cfaas.memory.decay import learn_type_weights
from cfaas.memory.drift import Alarm, Inspection
from cfaas.memory.earnings import Earnings
from cfaas.memory.notes import Notes
from cfaas.memory.reconcile import FitResult, reconcile
from cfaas.memory.subjects import Subject
from cfaas.memory.tombstones import Tombstones
from cfaas.runtime.retrying import on_conflict
from cfaas.schemas.report import Report
from cfaas.schemas.spec import Spec
from cfaas_tenants import (
    Context,
    Lease,
    MemoryChange,
    Model,
    Revision,
    Rider,
    TenantStore,
    new_id,
)

MOST_CONTEXTS = 100_000

new_anchor_id = partial(new_id, "anc")


def opened(revision: Revision) -> Anchor:
    anchor = Anchor.model_validate_json(revision.body)
    anchor.recorded_at = datetime.fromtimestamp(revision.recorded_at, UTC)
    return anchor


def anchors_of(store: TenantStore, context: Context) -> list[Anchor]:
    return [opened(revision) for revision in store.anchors.current(context.id)]


def notes_of(store: TenantStore, context: Context, *pending: MemoryChange) -> Notes:
    stored = store.anchors.notes(context.id)
    return Notes.of(stored | {name: its for one in pending for name, its in one.notes.items()})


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


def event_source_for(
    store: TenantStore, context: Context, spec: Spec, table: pl.DataFrame
) -> MemoryEventSource | None:
    tombstones = Tombstones(context.id, spec.entities, notes_of(store, context).tombstones)
    # The store is one tenant's, so nothing of another's can reach the gate.
    others = (one for one in store.contexts.page(None, MOST_CONTEXTS) if one.id != context.id)
    elsewhere, anchors = (
        [notes_of(store, one).earnings for one in others],
        anchors_of(store, context),
    )
    return MemoryEventSource.of(anchors, tombstones, spec, table, new_anchor_id, elsewhere)


@on_conflict
def publish_model(store: TenantStore, model: Model, fitted: Fitted, lease: Lease) -> None:
    """Make `model` answer and write what it taught memory, in one step."""
    context = store.contexts.get(model.context_id)
    # Anchors before notes, so that one deleted in between is known by its tombstone.
    anchors, notes = anchors_of(store, context), notes_of(store, context)
    spec, type_weights = Spec.model_validate(context.spec), learn_type_weights(anchors)
    tombstones = Tombstones(context.id, fitted.spec.entities, notes.tombstones)
    fit, drifting = FitResult.of(fitted), [alarm.field for alarm in notes.drift]
    tables = {table.version: table.data_version for table in store.contexts.tables(context)}
    read = tables.get(model.table_version, 0)
    revised = reconcile(anchors, fit, spec, tombstones, type_weights, drifting, read) if fit else []
    learned: dict[str, Any] = {} if type_weights == notes.tastes else {"tastes": type_weights}
    if (earnings := Earnings.of(fitted.fitted_events.gating, anchors)) != notes.earnings:
        learned["earnings"] = earnings.model_dump()
    change = change_of("anchors.learned", revised, {"job": lease.job.id}, learned)
    # The model before this one may hold an anchor that was deleted.
    store.contexts.publish(model, lease, change, alone=bool(notes.tombstones))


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


def noted_upload(
    notes: Notes, found: Inspection, report: Report, append: bool
) -> tuple[list[Alarm], MemoryChange]:
    """The fields that have drifted in an upload, and the notes to keep."""
    alarms = [alarm for alarm in found.alarms if alarm.field not in notes.redefined]
    proven = notes.conventions.model_dump() if append else {}
    kept: dict[str, Any] = {
        "drift": [alarm.model_dump() for alarm in alarms],
        "conventions": proven | report.conventions.model_dump(exclude_none=True),
    }
    if found.new_rows:
        kept |= {"data_at": time.time(), "redefined": None}
    return alarms, change_of("table.stored", [], notes=kept)


def forget_derived(store: TenantStore, context: Context, subject: Subject) -> Rider:
    """For an erasure, or a stricter privacy rule. The refit detects anew what nobody has tended."""

    def rewrite(revisions: list[Revision]) -> list[Revision]:
        kept = []
        for _, group in groupby(revisions, lambda revision: revision.id):
            history = [(old, erasing.after_erasure(opened(old), subject)) for old in group]
            if (latest := history[-1][1]) and latest.tended:
                kept += [replace(old, body=_body(anchor)) for old, anchor in history if anchor]
        return kept

    return store.anchors.rewriting(context.id, rewrite, {"drift": None, "earnings": None})


def _body(anchor: Anchor) -> str:
    return anchor.model_dump_json(exclude={"recorded_at"})
