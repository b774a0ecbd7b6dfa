"""The tables as the latest migration leaves them. Times are seconds since the epoch."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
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
    Column("secret", LargeBinary, nullable=False),
    Column("trail_start", LargeBinary, nullable=False),
    Column("trail_head", LargeBinary, nullable=False),
    Column("trail_length", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("audit_bytes", BigInteger, nullable=False, server_default="0"),
    # When its allowance of recorded refusals will be whole again.
    Column("refusals_due", Double, nullable=False, server_default="0"),
    Column("unrecorded_refusals", BigInteger, nullable=False, server_default="0"),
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
    Column("expires_at", Double),
    Column("person_id", Text),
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
    Column("secret", LargeBinary, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("table_version", Integer, nullable=False),
    Column("model_version", Integer, nullable=False),
    Column("memory_version", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("lacks", JSON, nullable=False, server_default="[]"),
    Column("data_version", BigInteger, nullable=False, server_default="0"),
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
    Column("data_version", BigInteger, nullable=False, server_default="0"),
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
    Column("format", Integer, nullable=False, server_default="1"),
    Column("data_version", BigInteger, nullable=False, server_default="0"),
)

segments = Table(
    "segments",
    metadata,
    _owner("context", primary_key=True),
    Column("version", BigInteger, primary_key=True),
    _owner("tenant"),
    Column("rows", BigInteger, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    _owner("context", primary_key=True),
    Column("id", Text, primary_key=True),
    _owner("tenant"),
    Column("anchor_id", Text),
    Column("body", JSON, nullable=False),
    Column("raised_at", Double, nullable=False),
)

previous_versions = Table(
    "previous_versions",
    metadata,
    _owner("context", primary_key=True),
    Column("part", Text, primary_key=True),
    _owner("tenant"),
    Column("body", JSON, nullable=False),
    Column("table_version", Integer),
    Column("revision", Integer, nullable=False),
    Column("replaced_at", Double, nullable=False),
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
    Column("translations", JSON(none_as_null=True)),
    Column("answer_id", Text),
    Index("jobs_by_state", "state", "id"),
    Index("jobs_by_context", "context_id", "id"),
    Index("jobs_by_tenant", "tenant_id", "finished_at"),
)

# A change adds a revision and stamps the one before it, so every earlier listing can be rebuilt.
anchor_revisions = Table(
    "anchor_revisions",
    metadata,
    _owner("context", primary_key=True),
    Column("id", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),
    _owner("tenant"),
    Column("body", Text, nullable=False),
    Column("recorded_at", Double, nullable=False),
    Column("replaced_at", Double),
    Index("anchor_revisions_by_time", "context_id", "replaced_at", "id"),
)

memory_notes = Table(
    "memory_notes",
    metadata,
    _owner("context", primary_key=True),
    Column("name", Text, primary_key=True),
    _owner("tenant"),
    Column("body", JSON, nullable=False),
)

# The last three columns are sealed under the context's key, and `size` is their length.
scenarios = Table(
    "scenarios",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("tenant"),
    _owner("context"),
    Column("key_id", Text, nullable=False),
    Column("first_answer_id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("language", Text, nullable=False),
    Column("watch", Boolean, nullable=False),
    Column("shows_rows", Boolean, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("definition", LargeBinary, nullable=False),
    Column("pinned", LargeBinary),
    Column("latest", LargeBinary),
    Index("scenarios_by_context", "context_id", "id"),
    Index("scenarios_by_tenant", "tenant_id"),
)

# One row is a ledger entry, a stored answer, an audit entry and an idempotency reply. It
# outlives its context and key, so neither is a foreign key; its payloads do not.
records = Table(
    "records",
    metadata,
    _owner("tenant", primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("context_id", Text, nullable=False),
    Column("trace_id", Text, nullable=False),
    Column("charged", BigInteger, nullable=False),
    Column("remaining", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("link", LargeBinary, nullable=False),
    Column("retry_tag", Text),
    Column("payload", LargeBinary),
    Index("records_by_id", "tenant_id", "id", unique=True),
    Index("records_by_time", "tenant_id", "created_at", "position"),
    Index("records_by_key", "tenant_id", "key_id", "created_at", "position"),
    Index("records_by_kind", "tenant_id", "kind", "created_at", "position"),
    Index("records_by_context", "tenant_id", "context_id", "created_at", "position"),
    Index("records_by_trace", "tenant_id", "trace_id", "created_at", "position"),
    Index(
        "records_by_retry_tag",
        "tenant_id",
        "retry_tag",
        sqlite_where=text("retry_tag IS NOT NULL"),
        postgresql_where=text("retry_tag IS NOT NULL"),
    ),
)

# A receipt outlives its tenant. Records up to the position `unscrubbed` are still to be visited.
erasures = Table(
    "erasures",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tenant_id", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("context_id", Text),
    Column("job_id", Text),
    Column("rows", BigInteger),
    Column("records", BigInteger, nullable=False),
    Column("unscrubbed", BigInteger, nullable=False),
    Column("mentions", LargeBinary),
    Column("purge", Text),
    Column("requested_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("swept_at", Double),
    Column("obstacle", Text),
    Column("fingerprint", LargeBinary),
    Index("erasures_by_tenant", "tenant_id", "id"),
    Index("erasures_by_end", "finished_at"),
)

leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("until", Double, nullable=False),
)

master_key = Table("master_key", metadata, Column("fingerprint", LargeBinary, nullable=False))
