"""Anchors with their revisions, and what else a context's memory notes."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _owners() -> list[sa.Column[Any]]:
    return [
        sa.Column(
            f"{owner}_id",
            sa.Text,
            sa.ForeignKey(f"{owner}s.id", ondelete="CASCADE"),
            nullable=False,
        )
        for owner in ("context", "tenant")
    ]


def upgrade() -> None:
    op.create_table(
        "anchor_revisions",
        *_owners(),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.Double, nullable=False),
        sa.Column("replaced_at", sa.Double),
        sa.PrimaryKeyConstraint("context_id", "id", "revision"),
    )
    op.create_index(
        "anchor_revisions_by_time", "anchor_revisions", ["context_id", "replaced_at", "id"]
    )
    op.create_table(
        "memory_notes",
        *_owners(),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("body", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("context_id", "name"),
    )
