"""Saved scenarios."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    owners = [
        sa.Column(
            f"{table}_id",
            sa.Text,
            sa.ForeignKey(f"{table}s.id", ondelete="CASCADE"),
            nullable=False,
        )
        for table in ("tenant", "context")
    ]
    op.create_table(
        "scenarios",
        sa.Column("id", sa.Text, primary_key=True),
        *owners,
        sa.Column("key_id", sa.Text, nullable=False),
        sa.Column("first_answer_id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("language", sa.Text, nullable=False),
        sa.Column("watch", sa.Boolean, nullable=False),
        sa.Column("shows_rows", sa.Boolean, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("definition", sa.LargeBinary, nullable=False),
        sa.Column("pinned", sa.LargeBinary),
        sa.Column("latest", sa.LargeBinary),
    )
    op.create_index("scenarios_by_context", "scenarios", ["context_id", "id"])
    op.create_index("scenarios_by_tenant", "scenarios", ["tenant_id"])
