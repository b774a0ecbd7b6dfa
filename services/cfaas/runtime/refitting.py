"""A model that is old or damaged is fitted again from its table, and requests wait for that."""

import asyncio
import logging
from collections.abc import Callable
from typing import TypeVar

from cfaas.engine import MODEL_FORMAT
from cfaas.errors import Unavailable
from cfaas.messages import say
from cfaas_budget import Deadline
from cfaas_tenants import Missing, Model, Store, StoreError, StoreUnavailable, TenantStore

Result = TypeVar("Result")

WAIT_SECONDS = 25
"""How long a request waits for the refit. Many proxies give up on a request after 30 s."""
POLL_SECONDS = 0.5
MOST_QUEUED = 4
"""An upgrade adds refits only to a short queue, so that uploads and questions are not held up."""

log = logging.getLogger(__name__)


class Refitting(Unavailable):
    """The context's model cannot be read, and a job is replacing it."""

    def __init__(self, name: str, job_id: str) -> None:
        super().__init__(
            say(
                "The model of '{name}' is old or damaged, and is being fitted again. Ask again, or"
                " follow GET /v1/jobs/{job_id}.",
                name=name,
                job_id=job_id,
            ),
            job=job_id,
            retry_after=5,
        )


async def after_refit(read: Callable[[], Result]) -> Result:
    """Run `read` in a thread, and again for a while if it raises `Refitting`."""
    patience = Deadline.after(WAIT_SECONDS)
    while True:
        try:
            return await asyncio.to_thread(read)
        except Refitting:
            if patience.passed():
                raise
        await asyncio.sleep(POLL_SECONDS)


async def refit_old_formats(store: Store) -> None:
    """Any number of Gateways may do this at once: each model is queued by the first."""
    for model in await asyncio.to_thread(store.models_before, MODEL_FORMAT):
        while (await asyncio.to_thread(store.queue.unfinished))["queued"] >= MOST_QUEUED:
            await asyncio.sleep(POLL_SECONDS)
        try:
            await asyncio.to_thread(refit, store.tenant(model.tenant_id), model, "an old format")
        except StoreError as error:
            log.error("%s was not fitted again. %s", model.context_id, error)


def refit(tenant: TenantStore, unreadable: Model, cause: str) -> bool:
    """Have the model fitted again if it is the one that answers. False if it is only staged."""
    try:
        context = tenant.contexts.get(unreadable.context_id)
    except Missing:
        return True
    if context.model_version != unreadable.version:
        return context.model_version > unreadable.version
    if (table := tenant.contexts.table(context)) and not tenant.shelf.holds(table.object):
        # More likely a wrong bucket or folder than a loss, so the model is kept.
        raise StoreUnavailable(say("The model and the table of {id} are missing.", id=context.id))
    if tenant.contexts.refit(unreadable):
        log.warning("%s cannot be loaded (%s): refitting.", unreadable.object, cause)
    return True
