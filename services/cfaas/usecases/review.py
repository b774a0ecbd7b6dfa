"""A context's memory, for review."""

from cfaas.memory.review import health
from cfaas.schemas.review import MemoryHealth
from cfaas.usecases.remembering import anchors_of, notes_of
from cfaas_tenants import Context, TenantStore


def memory_health(store: TenantStore, context: Context, now: float) -> MemoryHealth:
    notes = notes_of(store, context)
    return health(anchors_of(store, context), notes.drift, notes.data_at, now)
