"""What is stored, always under a tenant."""

from cfaas_tenants.contexts import Context, Model, Table
from cfaas_tenants.database import Database
from cfaas_tenants.errors import Missing, QuotaExceeded, Stale, StoreError, StoreUnavailable
from cfaas_tenants.ids import new_id
from cfaas_tenants.jobs import Job, JobQueue, Lease
from cfaas_tenants.keys import Key
from cfaas_tenants.ledger import Debit, Record, Shortfall
from cfaas_tenants.objects import LocalObjects, Objects
from cfaas_tenants.store import Store, Tenant, TenantStore

__all__ = [
    "Context",
    "Database",
    "Debit",
    "Job",
    "JobQueue",
    "Key",
    "Lease",
    "LocalObjects",
    "Missing",
    "Model",
    "Objects",
    "QuotaExceeded",
    "Record",
    "Shortfall",
    "Stale",
    "Store",
    "StoreError",
    "StoreUnavailable",
    "Table",
    "Tenant",
    "TenantStore",
    "new_id",
]
