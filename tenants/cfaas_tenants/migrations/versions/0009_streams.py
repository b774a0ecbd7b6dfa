"""Streamed rows, and their alerts."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for table in ("contexts", "table_versions", "model_versions"):
        version = sa.Column("data_version", sa.BigInteger, nullable=False, server_default="0")
        op.add_column(table, version)
    op.create_table(
        "segments",
        sa.Column("context_id", sa.Text, _owner("contexts"), primary_key=True),
        sa.Column("version", sa.BigInteger, primary_key=True),
        sa.Column("tenant_id", sa.Text, _owner("tenants"), nullable=False),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "alerts",
        sa.Column("context_id", sa.Text, _owner("contexts"), primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("tenant_id", sa.Text, _owner("tenants"), nullable=False),
        sa.Column("anchor_id", sa.Text),
        sa.Column("body", sa.JSON, nullable=False),
        sa.Column("raised_at", sa.Double, nullable=False),
    )


def _owner(table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
