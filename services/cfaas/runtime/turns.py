"""Turns that hold across all Gateways, through leases in the store."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from cfaas_tenants import Leases, StoreError, new_id

LEASE_SECONDS = 5
"""How long a killed Gateway still keeps its turn."""
POLL_SECONDS = 0.05


@asynccontextmanager
async def turn_at(leases: Leases, work: str, tenant_id: str) -> AsyncIterator[None]:
    """Wait until no Gateway is doing this kind of `work` for the tenant."""
    lease, ended = (f"{work} {tenant_id}", new_id("run")), asyncio.Event()

    async def keep() -> None:
        with suppress(StoreError):  # The lease then lapses.
            while not ended.is_set():
                try:
                    await asyncio.wait_for(ended.wait(), LEASE_SECONDS / 3)
                except TimeoutError:
                    await asyncio.to_thread(leases.hold, *lease, LEASE_SECONDS)
            await asyncio.to_thread(leases.release, *lease)

    while not await asyncio.to_thread(leases.hold, *lease, LEASE_SECONDS):
        await asyncio.sleep(POLL_SECONDS)
    keeper = asyncio.create_task(keep())
    try:
        yield
    finally:
        ended.set()
        await asyncio.shield(keeper)
