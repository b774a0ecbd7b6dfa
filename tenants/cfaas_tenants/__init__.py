"""What is stored, always under a tenant."""

from cfaas_tenants.account import Debit, Shortfall
from cfaas_tenants.alerts import StoredAlert
from cfaas_tenants.anchors import MemoryChange, Revision, Rider
from cfaas_tenants.audit import Actor, Verified
from cfaas_tenants.database import Database
from cfaas_tenants.erasures import Erasure
from cfaas_tenants.errors import (
    BrokenTrail,
    Damaged,
    Missing,
    Overtaken,
    QuotaExceeded,
    Stale,
    StoreError,
    StoreUnavailable,
)
from cfaas_tenants.ids import new_id
from cfaas_tenants.jobs import Job, JobQueue, Lease
from cfaas_tenants.keys import Key, LastAdminKey
from cfaas_tenants.leases import Leases
from cfaas_tenants.objects import LocalObjects, Objects
from cfaas_tenants.people import Identity
from cfaas_tenants.s3 import S3Objects
from cfaas_tenants.scenarios import Definition, NewResult, Scenario, Snapshot
from cfaas_tenants.scrubbing import Redact
from cfaas_tenants.sealing import Keyring
from cfaas_tenants.store import Store, Tenant, TenantStore
from cfaas_tenants.streams import Arrival
from cfaas_tenants.trail import REFUSAL, Record
from cfaas_tenants.versions import Context, ContextChange, ErasedRows, Model, NewTable, Table

__all__ = [
    "REFUSAL",
    "Actor",
    "Arrival",
    "BrokenTrail",
    "Context",
    "ContextChange",
    "Damaged",
    "Database",
    "Debit",
    "Definition",
    "ErasedRows",
    "Erasure",
    "Identity",
    "Job",
    "JobQueue",
    "Key",
    "Keyring",
    "LastAdminKey",
    "Lease",
    "Leases",
    "LocalObjects",
    "MemoryChange",
    "Missing",
    "Model",
    "NewResult",
    "NewTable",
    "Objects",
    "Overtaken",
    "QuotaExceeded",
    "Record",
    "Redact",
    "Revision",
    "Rider",
    "S3Objects",
    "Scenario",
    "Shortfall",
    "Snapshot",
    "Stale",
    "Store",
    "StoreError",
    "StoreUnavailable",
    "StoredAlert",
    "Table",
    "Tenant",
    "TenantStore",
    "Verified",
    "new_id",
]
