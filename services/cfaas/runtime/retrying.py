"""Optimistic concurrency: read, decide and write again when another writer got there first."""

from tenacity import retry, retry_if_exception_type, stop_after_attempt

from cfaas_tenants import Overtaken, Stale

ATTEMPTS = 20

on_conflict = retry(
    retry=retry_if_exception_type((Stale, Overtaken)),
    stop=stop_after_attempt(ATTEMPTS),
    reraise=True,
)
"""Decorates a function or a coroutine that starts by reading what its write rests on."""
