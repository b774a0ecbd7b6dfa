"""The spec and the table that a context can be rolled back to."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    context, tenant = (
        sa.ForeignKey(f"{owner}.id", ondelete="CASCADE") for owner in ("contexts", "tenants")
    )
    op.create_table(
        "previous_versions",
        sa.Column("context_id", sa.Text, context, primary_key=True),
        sa.Column("part", sa.Text, primary_key=True),
        sa.Column("tenant_id", sa.Text, tenant, nullable=False),
        sa.Column("body", sa.JSON, nullable=False),
        sa.Column("table_version", sa.Integer),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("replaced_at", sa.Double, nullable=False),
    )
