"""What a context's fitted model says of itself."""

import time
from functools import partial
from typing import Any

from cfaas.engine.fit import checks
from cfaas.memory import review
from cfaas.runtime.access import Caller
from cfaas.runtime.memory_health import memory_health
from cfaas.runtime.service import Service
from cfaas.schemas.catalog import Catalog
from cfaas.schemas.common import Where
from cfaas.schemas.contexts import ContextHealth
from cfaas.schemas.review import Digest


async def catalog(service: Service, caller: Caller, name: str) -> Catalog:
    return (await service.answering(caller, name)).fitted.shown_catalog


async def series(
    service: Service, caller: Caller, name: str, outcome: str | None, where: Where | None
) -> dict[str, Any]:
    on = await service.answering(caller, name)
    return await service.errand(caller, partial(on.fitted.series, outcome, where))


async def health(service: Service, caller: Caller, name: str) -> ContextHealth:
    on = await service.answering(caller, name)
    survey = partial(memory_health, caller.store, on.context, time.time())
    return ContextHealth.model_validate(
        {
            "model_version": on.model.version,
            "fitted_at": on.model.created_at,
            "rows": on.fitted.catalog.rows,
            "checks": list(map(checks.shown, on.fitted.checks)),
            "memory": await service.errand(caller, survey),
        }
    )


async def digest(service: Service, caller: Caller, name: str) -> Digest:
    on = await service.answering(caller, name)
    return await service.errand(caller, partial(review.digest, on.memory))
