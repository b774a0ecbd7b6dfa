"""What people do with anchors. Every change is a new version, audited in the same commit."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import groupby, islice
from typing import TypeVar

from pydantic import BaseModel

from cfaas import telemetry
from cfaas.errors import InvalidInput, NotFound
from cfaas.memory import editing
from cfaas.memory.anchor import Anchor, Meanings
from cfaas.memory.erasing import mentions_of
from cfaas.memory.history import told
from cfaas.memory.locator import EventLocator
from cfaas.memory.notes import TOMBSTONE
from cfaas.memory.reconcile import FitResult
from cfaas.memory.tombstones import Tombstones
from cfaas.memory.validation import check_declared
from cfaas.messages import say
from cfaas.runtime.access import Caller
from cfaas.runtime.lookup import find_context
from cfaas.runtime.memory_store import (
    anchors_of,
    change_of,
    new_anchor_id,
    opened,
)
from cfaas.runtime.redaction import redactor
from cfaas.runtime.retrying import on_conflict
from cfaas.runtime.scenario_erasing import without_anchor
from cfaas.runtime.service import Service
from cfaas.schemas.anchors import (
    AnchorFilter,
    AnchorInfo,
    AnchorVersion,
    ChangedAnchor,
    Correction,
    Declaration,
    Deleted,
    Feedback,
    Rollback,
)
from cfaas.schemas.pages import Page
from cfaas.schemas.spec import Spec
from cfaas.usecases.preconditions import check_match, etag
from cfaas_tenants import Context, Erasure, Missing, Revision, TenantStore, new_id

Result = TypeVar("Result")

MAX_ANCHORS = 50_000
"""No more can be declared in a context that holds this many, in any state."""
SCANNED = 1000


def list_anchors(store: TenantStore, context: Context, wanted: AnchorFilter) -> Page[AnchorInfo]:
    moment = wanted.as_of
    as_of = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else None
    tests = wanted.model_dump(include={"state", "origin", "type"}, exclude_none=True).items()

    def matching(after: str | None) -> Iterator[Anchor]:
        while revisions := store.anchors.page(context.id, as_of, after, SCANNED):
            for anchor in map(opened, revisions):
                if all(getattr(anchor, name) == value for name, value in tests):
                    yield anchor
            after = revisions[-1].id

    return wanted.fetch(lambda after, limit: list(islice(matching(after), limit)), shown)


def shown(anchor: Anchor) -> AnchorInfo:
    return AnchorInfo.model_validate(dict(anchor) | {"why": told(anchor.why)})


def find_anchor(store: TenantStore, context: Context, anchor_id: str) -> Anchor:
    for revision in store.anchors.current(context.id, [anchor_id]):
        return opened(revision)
    raise _unknown(context, anchor_id)


def history(store: TenantStore, context: Context, anchor_id: str) -> list[AnchorVersion]:
    """Oldest first, each with the last figures that were measured while it stood."""
    versions = []
    revisions = [(one, opened(one)) for one in _revisions(store, context, anchor_id)]
    people = store.keys.names({anchor.by for _, anchor in revisions})
    for _, group in groupby(revisions, lambda pair: pair[1].version):
        pairs = list(group)
        (last, anchor), since = pairs[-1], pairs[0][1].recorded_at
        until = last.replaced_at and datetime.fromtimestamp(last.replaced_at, UTC)
        known: dict[str, object] = {"recorded_at": since, "replaced_at": until}
        known["why"] = told(anchor.why)
        known["person"] = people.get(anchor.by)
        versions.append(AnchorVersion.model_validate(dict(anchor) | known))
    return versions


async def curate(
    service: Service, caller: Caller, name: str, work: Callable[["Curator"], Result]
) -> Result:
    @on_conflict
    async def curator() -> Curator:
        context = await asyncio.to_thread(find_context, caller.store, name)
        model = await asyncio.to_thread(caller.store.contexts.model, context)
        fit = FitResult.of(await service.models.get(model)) if model and model.readable else None
        current = model is not None and model.revision == context.revision
        return Curator(caller, context, fit.locator if fit else None, current)

    return await service.errand(caller, partial(work, await curator()))


@on_conflict
def erase_anchor(
    store: TenantStore,
    context: Context,
    anchor_id: str,
    locator: EventLocator | None,
    if_match: str | None,
) -> Erasure:
    spec, revisions = Spec.model_validate(context.spec), _revisions(store, context, anchor_id)
    versions = [opened(revision) for revision in revisions]
    check_match(if_match, etag(anchor_id, versions[-1].version))
    others = [one for one in anchors_of(store, context) if one.id != anchor_id]
    if heirs := editing.reinstate(anchor_id, others, store.audit.actor.key_id):
        store.anchors.write(context.id, change_of("anchor.corrected", heirs), refit=False)
    stone = Tombstones(context.id, spec.entities).tombstone_for(versions[-1], locator)
    # Withdrawing a claim must not hide what detection had found on the same dates.
    is_claim = versions[0].origin == "declared"
    if is_claim and locator and editing.lies_over_detections(versions[-1], others + heirs, locator):
        stone = stone.model_copy(update={"times": []})
    mentions = mentions_of(versions, others, spec)
    return store.anchors.erase(
        context.id,
        revisions[-1],
        mentions,
        {new_id(TOMBSTONE): stone.model_dump()},
        refit=bool(context.table_version),
        traceparent=telemetry.traceparent(),
        also=without_anchor(store, context.id, mentions),
    )


@dataclass(frozen=True)
class Curator:
    """An editor at work on one context's anchors."""

    caller: Caller
    context: Context
    locator: EventLocator | None
    """That of the model that answers, if there is one."""
    fitted_on_this_table: bool

    @on_conflict
    def declare(self, declaration: Declaration) -> ChangedAnchor:
        if self._store.anchors.count(self.context.id) >= MAX_ANCHORS:
            detail = say(
                "A context holds at most {max_anchors:,} anchors. Delete some first.",
                max_anchors=MAX_ANCHORS,
            )
            raise InvalidInput(detail, code="quota_exceeded")
        anchor = editing.declare(declaration, new_anchor_id(), self.caller.key.id)
        return self._write("declared", None, anchor, declaration)

    def correct(self, anchor_id: str, given: Correction, if_match: str | None) -> ChangedAnchor:
        def corrected(anchor: Anchor) -> Anchor:
            return editing.correct(anchor, given, self.caller.key.id)

        return self._change("corrected", anchor_id, corrected, given, if_match)

    def roll_back(self, anchor_id: str, given: Rollback, if_match: str | None) -> ChangedAnchor:
        def restored(anchor: Anchor) -> Anchor:
            revisions = _revisions(self._store, self.context, anchor_id)
            versions = {one.version: one for one in map(opened, revisions)}
            if given.version not in versions:
                detail = say(
                    "There is no version {version}. The latest is {latest}.",
                    version=given.version,
                    latest=anchor.version,
                )
                raise InvalidInput(detail, pointer="/version")
            return editing.roll_back(anchor, versions[given.version], self.caller.key.id, given.why)

        return self._change("rolled_back", anchor_id, restored, given, if_match)

    def rate(self, anchor_id: str, given: Feedback) -> ChangedAnchor:
        def rated(anchor: Anchor) -> Anchor:
            self._require_citation(given.answer, anchor_id)
            now = self.locator.label(self.locator.now) if self.locator else None
            return editing.vote(anchor, given.answer, given.useful, now, self.caller.key.id)

        return self._change("rated", anchor_id, rated, given, None)

    def delete(self, anchor_id: str, if_match: str | None) -> Deleted:
        erasure = erase_anchor(self._store, self.context, anchor_id, self.locator, if_match)
        if erasure.job_id is None:  # A job finishes the erasure before it fits.
            self._store.erasures.finish(erasure, redactor)
        return Deleted(job=erasure.job_id)

    @property
    def _store(self) -> TenantStore:
        return self.caller.store

    @property
    def _spec(self) -> Spec:
        return Spec.model_validate(self.context.spec)

    @on_conflict
    def _change(
        self,
        verb: str,
        anchor_id: str,
        change: Callable[[Anchor], Anchor],
        given: BaseModel,
        if_match: str | None,
    ) -> ChangedAnchor:
        before = find_anchor(self._store, self.context, anchor_id)
        check_match(if_match, etag(before.id, before.version))
        if (after := change(before)) is before:
            return ChangedAnchor.model_validate(dict(before) | {"job": None})
        return self._write(verb, before, after, given)

    def _write(
        self, verb: str, before: Anchor | None, after: Anchor, given: BaseModel
    ) -> ChangedAnchor:
        store, context, displaced = self._store, self.context, []
        if before is None or editing.moved(before, after):
            spec = self._spec
            check_declared(after, spec, self.locator if self.fitted_on_this_table else None)
            after = Meanings(spec).stamped(after)
            if before:
                others = [one for one in anchors_of(store, context) if one.id != after.id]
                displaced = editing.reinstate(after.id, others, after.by)
        refit = before is None or editing.needs_refit(before, after)
        stated = {"given": given.model_dump(mode="json", exclude_unset=True)}
        job = store.anchors.write(
            context.id,
            change_of(f"anchor.{verb}", [after, *displaced], stated),
            refit=refit and bool(context.table_version),
            traceparent=telemetry.traceparent(),
        )
        stored = find_anchor(store, context, after.id)
        return ChangedAnchor.model_validate(dict(stored) | {"job": job})

    def _require_citation(self, answer_id: str, anchor_id: str) -> None:
        try:
            reply = self._store.ledger.get(answer_id).reply or b""
        except Missing as missing:
            raise InvalidInput(str(missing), pointer="/answer") from None
        if f'"id":"{anchor_id}"'.encode() not in reply:
            detail = say(
                "The answer '{answer_id}' does not cite this anchor. Name one that does.",
                answer_id=answer_id,
            )
            raise InvalidInput(detail, pointer="/answer")


def _revisions(store: TenantStore, context: Context, anchor_id: str) -> list[Revision]:
    if revisions := store.anchors.history(context.id, anchor_id):
        return revisions
    raise _unknown(context, anchor_id)


def _unknown(context: Context, anchor_id: str) -> NotFound:
    return NotFound(
        say(
            "'{name}' has no anchor with the id '{anchor_id}'.",
            name=context.name,
            anchor_id=anchor_id,
        )
    )
