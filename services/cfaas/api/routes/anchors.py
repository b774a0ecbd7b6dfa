"""A context's anchors."""

from typing import Annotated, TypeVar

from fastapi import APIRouter, Path, Query, Response

from cfaas.api.callers import CurrentService, Editor, Viewer
from cfaas.api.inputs import ContextName, IfMatch, document
from cfaas.runtime.lookup import find_context
from cfaas.schemas.anchors import (
    AnchorFilter,
    AnchorInfo,
    AnchorVersion,
    ChangedAnchor,
    Correction,
    Declaration,
    Deleted,
    Feedback,
    HistoryPaging,
    Rollback,
)
from cfaas.schemas.pages import Page
from cfaas.usecases import anchors
from cfaas.usecases.preconditions import etag

AnchorId = Annotated[str, Path(max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]

router = APIRouter(prefix="/v1/contexts/{name}/anchors", tags=["memory"])


@router.get("")
def list_anchors(
    caller: Viewer, name: ContextName, wanted: Annotated[AnchorFilter, Query()]
) -> Page[AnchorInfo]:
    """Memory as it is, or as it was at `as_of`."""
    return anchors.list_anchors(caller.store, find_context(caller.store, name), wanted)


@router.post("", status_code=201)
async def declare_anchor(
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    given: Annotated[Declaration, document(Declaration)],
    response: Response,
) -> ChangedAnchor:
    """Once `job` is done it has an effect, and supersedes detections of the same event."""
    return _tagged(
        await anchors.curate(service, caller, name, lambda by: by.declare(given)), response
    )


@router.get("/{anchor_id}")
def get_anchor(
    caller: Viewer, name: ContextName, anchor_id: AnchorId, response: Response
) -> AnchorInfo:
    """Its current version."""
    anchor = anchors.find_anchor(caller.store, find_context(caller.store, name), anchor_id)
    return _tagged(anchors.shown(anchor), response)


@router.patch("/{anchor_id}")
async def correct_anchor(
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    anchor_id: AnchorId,
    given: Annotated[Correction, document(Correction)],
    response: Response,
    if_match: IfMatch = None,
) -> ChangedAnchor:
    """`muted`, `pinned` and `weight` apply to the next answer. The old version is kept."""
    anchor = await anchors.curate(
        service, caller, name, lambda by: by.correct(anchor_id, given, if_match)
    )
    return _tagged(anchor, response)


@router.delete("/{anchor_id}", status_code=202)
async def delete_anchor(
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    anchor_id: AnchorId,
    if_match: IfMatch = None,
) -> Deleted:
    """Erase it, its history and its citations in stored answers. It is not detected again."""
    return await anchors.curate(service, caller, name, lambda by: by.delete(anchor_id, if_match))


@router.get("/{anchor_id}/history")
def get_anchor_history(
    caller: Viewer,
    name: ContextName,
    anchor_id: AnchorId,
    paging: Annotated[HistoryPaging, Query()],
) -> Page[AnchorVersion]:
    """Its versions, oldest first, with who made each, when and why."""
    return paging.of(anchors.history(caller.store, find_context(caller.store, name), anchor_id))


@router.post("/{anchor_id}/rollback")
async def roll_back_anchor(
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    anchor_id: AnchorId,
    given: Annotated[Rollback, document(Rollback)],
    response: Response,
    if_match: IfMatch = None,
) -> ChangedAnchor:
    """Restore an earlier version, as a new one."""
    anchor = await anchors.curate(
        service, caller, name, lambda by: by.roll_back(anchor_id, given, if_match)
    )
    return _tagged(anchor, response)


@router.post("/{anchor_id}/feedback")
async def rate_anchor(
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    anchor_id: AnchorId,
    given: Annotated[Feedback, document(Feedback)],
) -> ChangedAnchor:
    """It moves this anchor's rank at once, and its type's after the next fit."""
    return await anchors.curate(service, caller, name, lambda by: by.rate(anchor_id, given))


Shown = TypeVar("Shown", bound=AnchorInfo)


def _tagged(anchor: Shown, response: Response) -> Shown:
    response.headers["ETag"] = etag(anchor.id, anchor.version)
    return anchor
