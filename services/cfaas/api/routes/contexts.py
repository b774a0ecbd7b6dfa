"""Business contexts and their specs."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Response

from cfaas.api.callers import CurrentService, Editor, Viewer
from cfaas.api.inputs import Body, ContextName, IfMatch, IfNoneMatch, PageWanted, document
from cfaas.api.openapi import document_body
from cfaas.runtime.lookup import find_context
from cfaas.schemas.contexts import ContextInfo, ContextRollback
from cfaas.schemas.pages import Page
from cfaas.schemas.spec import Spec
from cfaas.usecases import contexts, rollback

router = APIRouter(prefix="/v1/contexts", tags=["contexts"])


@router.get("", response_model_exclude_unset=True)
def list_contexts(caller: Viewer, paging: PageWanted) -> Page[ContextInfo]:
    """Each context's spec and status."""
    return paging.fetch(
        caller.store.contexts.page, partial(contexts.describe_context, caller.store)
    )


@router.get("/{name}", response_model_exclude_unset=True)
def get_context(caller: Viewer, name: ContextName, response: Response) -> ContextInfo:
    """Its spec and status. The reply can be edited and sent back."""
    context = contexts.describe_context(caller.store, find_context(caller.store, name))
    response.headers["ETag"] = context.status.etag
    return context


@router.put(
    "/{name}",
    response_model_exclude_unset=True,
    openapi_extra=document_body(Spec, "application/yaml"),
)
async def put_context(
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    text: Body,
    response: Response,
    if_match: IfMatch = None,
    if_none_match: IfNoneMatch = None,
) -> ContextInfo:
    """Create the context or replace its spec. A stored table that still suits it is refitted."""
    context = await contexts.put_spec(service, caller, name, text, if_match, if_none_match)
    response.headers["ETag"] = context.status.etag
    return context


@router.post("/{name}/rollback", response_model_exclude_unset=True)
async def roll_back_context(
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    wanted: Annotated[ContextRollback, document(ContextRollback)],
    response: Response,
    if_match: IfMatch = None,
) -> ContextInfo:
    """Put back the previous spec, table or both, and refit. A second rollback undoes the first."""
    context = await rollback.roll_back(service, caller, name, wanted, if_match)
    response.headers["ETag"] = context.status.etag
    return context


@router.delete("/{name}", status_code=204)
async def delete_context(
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    response: Response,
    if_match: IfMatch = None,
) -> None:
    """Erase the context with its tables, models and stored answers. `Location` is the receipt."""
    erasure = await contexts.delete_context(service, caller, name, if_match)
    response.headers["Location"] = f"/v1/erasures/{erasure.id}"
