"""Business contexts and their specs."""

from functools import partial

from fastapi import APIRouter, Response

from cfaas.api.callers import CurrentService, Editor, Viewer
from cfaas.api.inputs import Body, ContextName, IfMatch, PageWanted
from cfaas.api.openapi import document_body
from cfaas.runtime.lookup import find_context
from cfaas.schemas.contexts import ContextInfo
from cfaas.schemas.pages import Page
from cfaas.schemas.spec import Spec
from cfaas.usecases import contexts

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
) -> ContextInfo:
    """Create the context or replace its spec. A stored table that still suits it is refitted."""
    context = await contexts.put_spec(service, caller, name, text, if_match)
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
