"""What a context's fitted model says of itself."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from cfaas.api.callers import CurrentService, Viewer
from cfaas.api.inputs import ContextName
from cfaas.schemas.catalog import Catalog
from cfaas.schemas.common import Scope
from cfaas.schemas.contexts import ContextHealth
from cfaas.schemas.parsing import load_json, validate
from cfaas.schemas.review import Digest
from cfaas.usecases import models

router = APIRouter(prefix="/v1/contexts/{name}", tags=["models"])


@router.get("/catalog")
async def get_catalog(caller: Viewer, service: CurrentService, name: ContextName) -> Catalog:
    """The variables, levels, ranges and dates that questions may use."""
    return await models.catalog(service, caller, name)


@router.get("/series")
async def get_series(
    caller: Viewer,
    service: CurrentService,
    name: ContextName,
    outcome: Annotated[str | None, Query(description="Default: as in a question.")] = None,
    where: Annotated[
        str | None, Query(max_length=20_000, description="A question's `where`, as JSON.")
    ] = None,
) -> dict[str, Any]:
    """An outcome's recorded and fitted values over time, for plots."""
    scope = validate(Scope, {"where": load_json(where) if where else None})
    return await models.series(service, caller, name, outcome, scope.where)


@router.get("/health")
async def get_context_health(
    caller: Viewer, service: CurrentService, name: ContextName
) -> ContextHealth:
    """How well the model stands up to its data, what has drifted, and memory's health."""
    return await models.health(service, caller, name)


@router.get("/digest", tags=["memory"])
async def get_digest(caller: Viewer, service: CurrentService, name: ContextName) -> Digest:
    """What memory has learned, what it doubts, and what it is about to archive."""
    return await models.digest(service, caller, name)
