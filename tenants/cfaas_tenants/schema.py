"""The tables as the latest migration leaves them. Times are seconds since the epoch."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()


def _owner(table: str, *, primary_key: bool = False) -> Column[Any]:
    owner = ForeignKey(f"{table}s.id", ondelete="CASCADE")
    return Column(f"{table}_id", Text, owner, nullable=False, primary_key=primary_key)


tenants = Table(
    "tenants",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("plan", JSON, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("balance", Double, nullable=False),
    Column("balance_at", Double, nullable=False),
    Column("spent", BigInteger, nullable=False),
    Column("answers", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("tenant"),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
    Index("keys_by_digest", "digest", unique=True),
    Index("keys_by_tenant", "tenant_id", "id"),
)

contexts = Table(
    "contexts",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("tenant"),
    Column("name", Text, nullable=False),
    Column("spec", JSON, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("table_version", Integer, nullable=False),
    Column("model_version", Integer, nullable=False),
    Column("memory_version", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Index("contexts_by_name", "tenant_id", "name", unique=True),
)

table_versions = Table(
    "table_versions",
    metadata,
    _owner("context", primary_key=True),
    Column("version", Integer, primary_key=True),
    _owner("tenant"),
    Column("object", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("rows", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
)

model_versions = Table(
    "model_versions",
    metadata,
    _owner("context", primary_key=True),
    Column("version", Integer, primary_key=True),
    _owner("tenant"),
    Column("object", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("table_version", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("tenant"),
    _owner("context"),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("progress", Double, nullable=False),
    Column("stage", Text),
    Column("error", Text),
    Column("error_code", Text),
    Column("traceparent", Text),
    Column("attempts", Integer, nullable=False),
    Column("lease", Text),
    Column("leased_until", Double),
    Column("created_at", Double, nullable=False),
    Column("finished_at", Double),
    Index("jobs_by_state", "state", "id"),
    Index("jobs_by_context", "context_id", "id"),
)

# One row is a ledger entry, a stored answer, an audit entry and an idempotency reply. It
# outlives its context and key, so neither is a foreign key; its payloads do not.
records = Table(
    "records",
    metadata,
    _owner("tenant", primary_key=True),
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("context_id", Text, nullable=False),
    Column("trace_id", Text, nullable=False),
    Column("charged", BigInteger, nullable=False),
    Column("remaining", BigInteger, nullable=False),
    Column("idempotency_key", Text),
    Column("request", LargeBinary),
    Column("reply", LargeBinary),
    Column("created_at", Double, nullable=False),
    Index(
        "records_by_idempotency_key",
        "tenant_id",
        "idempotency_key",
        unique=True,
        sqlite_where=text("idempotency_key IS NOT NULL"),
        postgresql_where=text("idempotency_key IS NOT NULL"),
    ),
)
