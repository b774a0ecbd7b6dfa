"""What a context's fitted model says of itself."""

import asyncio
import time
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query

from cfaas.api.inputs import ContextName, CurrentService, Viewer
from cfaas.memory.review import digest
from cfaas.runtime.memory_health import memory_health
from cfaas.schemas.catalog import Catalog
from cfaas.schemas.common import Scope
from cfaas.schemas.contexts import ContextHealth
from cfaas.schemas.parsing import load_json, validate
from cfaas.schemas.review import Digest

router = APIRouter(prefix="/v1/contexts/{name}", tags=["models"])


@router.get("/catalog")
async def get_catalog(caller: Viewer, service: CurrentService, name: ContextName) -> Catalog:
    """The variables, levels, ranges and dates that questions may use."""
    _, fitted = await service.current(caller, name)
    return await service.calculate(caller.store.id, lambda: fitted.shown_catalog)


@router.get("/series")
async def get_series(
    caller: Viewer,
    service: CurrentService,
    name: ContextName,
    outcome: Annotated[str | None, Query(description="Default: as in a question.")] = None,
    where: Annotated[str | None, Query(description="A question's `where`, as JSON.")] = None,
) -> dict[str, Any]:
    """An outcome's recorded and fitted values over time, for plots."""
    scope = validate(Scope, {"where": load_json(where) if where else None})
    _, fitted = await service.current(caller, name)
    return await service.chore(caller, partial(fitted.series, outcome, scope.where))


@router.get("/health")
async def get_context_health(
    caller: Viewer, service: CurrentService, name: ContextName
) -> ContextHealth:
    """How well the model stands up to its data, what has drifted, and memory's health."""
    model, fitted = await service.current(caller, name)
    context = await asyncio.to_thread(caller.store.contexts.get, model.context_id)
    return ContextHealth.model_validate(
        {
            "model_version": model.version,
            "fitted_at": model.created_at,
            "rows": fitted.catalog.rows,
            "checks": fitted.checks,
            "memory": await asyncio.to_thread(memory_health, caller.store, context, time.time()),
        }
    )


@router.get("/digest", tags=["memory"])
async def get_digest(caller: Viewer, service: CurrentService, name: ContextName) -> Digest:
    """What memory has learned, what it doubts, and what it is about to archive."""
    _, memory = await service.remembering(caller, name)
    return await service.calculate(caller.store.id, partial(digest, memory))
