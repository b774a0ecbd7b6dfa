"""Tenants, keys, contexts with their versions, jobs, records and erasures."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _owner(table: str) -> sa.Column[Any]:
    owner = sa.ForeignKey(f"{table}s.id", ondelete="CASCADE")
    return sa.Column(f"{table}_id", sa.Text, owner, nullable=False)


def upgrade() -> None:
    _create_accounts()
    _create_contexts()
    _create_jobs()
    _create_records()
    _create_erasures()


def _create_accounts() -> None:
    op.create_table("master_key", *_required(sa.LargeBinary, "fingerprint"))
    op.create_table(
        "tenants",
        *_required(sa.Text, "id", "name"),
        *_required(sa.JSON, "plan"),
        *_required(sa.Integer, "revision"),
        *_required(sa.Double, "balance", "balance_at", "created_at"),
        *_required(sa.BigInteger, "spent", "answers", "trail_length"),
        *_required(sa.LargeBinary, "secret", "trail_start", "trail_head"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "keys",
        _owner("tenant"),
        *_required(sa.Text, "id", "name", "role", "digest"),
        *_required(sa.Double, "created_at"),
        *_optional(sa.Double, "revoked_at"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("keys_by_digest", "keys", ["digest"], unique=True)
    op.create_index("keys_by_tenant", "keys", ["tenant_id", "id"])


def _create_contexts() -> None:
    op.create_table(
        "contexts",
        _owner("tenant"),
        *_required(sa.Text, "id", "name"),
        *_required(sa.Integer, "revision", "table_version", "model_version", "memory_version"),
        *_required(sa.Double, "created_at", "updated_at"),
        *_required(sa.LargeBinary, "secret"),
        *_required(sa.JSON, "spec"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("contexts_by_name", "contexts", ["tenant_id", "name"], unique=True)
    for name, columns in [
        ("table_versions", _required(sa.BigInteger, "rows")),
        ("model_versions", _required(sa.Integer, "revision", "table_version")),
    ]:
        op.create_table(
            name,
            _owner("tenant"),
            _owner("context"),
            *_required(sa.Integer, "version"),
            *_required(sa.Text, "object"),
            *_required(sa.BigInteger, "size"),
            *_required(sa.Double, "created_at"),
            *columns,
            sa.PrimaryKeyConstraint("context_id", "version"),
        )


def _create_jobs() -> None:
    op.create_table(
        "jobs",
        _owner("tenant"),
        _owner("context"),
        *_required(sa.Text, "id", "kind", "state"),
        *_optional(sa.Text, "stage", "error", "error_code", "traceparent", "lease"),
        *_required(sa.Integer, "attempts"),
        *_required(sa.Double, "progress", "created_at"),
        *_optional(sa.Double, "leased_until", "finished_at"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("jobs_by_state", "jobs", ["state", "id"])
    op.create_index("jobs_by_context", "jobs", ["context_id", "id"])


def _create_records() -> None:
    op.create_table(
        "records",
        _owner("tenant"),
        *_required(sa.Text, "id", "kind", "key_id", "context_id", "trace_id"),
        *_required(sa.BigInteger, "position", "charged", "remaining"),
        *_required(sa.Double, "created_at"),
        *_required(sa.LargeBinary, "digest", "link"),
        *_optional(sa.Text, "retry_tag"),
        *_optional(sa.LargeBinary, "payload"),
        sa.PrimaryKeyConstraint("tenant_id", "position"),
    )
    op.create_index("records_by_id", "records", ["tenant_id", "id"], unique=True)
    tagged = sa.text("retry_tag IS NOT NULL")
    op.create_index(
        "records_by_retry_tag",
        "records",
        ["tenant_id", "retry_tag"],
        sqlite_where=tagged,
        postgresql_where=tagged,
    )


def _create_erasures() -> None:
    op.create_table(
        "erasures",
        *_required(sa.Text, "id", "tenant_id", "scope", "key_id"),
        *_optional(sa.Text, "context_id", "job_id", "purge"),
        *_required(sa.BigInteger, "records", "unscrubbed"),
        *_optional(sa.BigInteger, "rows"),
        *_optional(sa.LargeBinary, "mentions"),
        *_required(sa.Double, "requested_at"),
        *_optional(sa.Double, "finished_at"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("erasures_by_tenant", "erasures", ["tenant_id", "id"])
    op.create_index("erasures_by_end", "erasures", ["finished_at"])
