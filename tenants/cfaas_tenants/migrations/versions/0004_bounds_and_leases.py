"""Leases, the size of each trail, what a spec lacks, and more of an erasure's progress."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_USERS_TEXT = [
    ("tenants", "name"),
    ("keys", "name"),
    ("contexts", "name"),
    ("jobs", "error"),
    ("anchor_revisions", "body"),
]


def upgrade() -> None:
    op.create_table(
        "leases",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("until", sa.Double, nullable=False),
    )
    # Housekeeping counts the bytes of the records that are already there.
    for name in ("audit_bytes", "unrecorded_refusals"):
        op.add_column("tenants", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    due = sa.Column("refusals_due", sa.Double, nullable=False, server_default="0")
    op.add_column("tenants", due)
    op.add_column("contexts", sa.Column("lacks", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("erasures", sa.Column("swept_at", sa.Double))
    op.add_column("erasures", sa.Column("obstacle", sa.Text))
    op.add_column("erasures", sa.Column("fingerprint", sa.LargeBinary))
    op.add_column("jobs", sa.Column("translations", sa.JSON))
    op.create_index("jobs_by_tenant", "jobs", ["tenant_id", "finished_at"])
    if op.get_bind().dialect.name == "postgresql":
        # The planner's samples would outlive an erasure. Setting the type drops those it has.
        for table, column in _USERS_TEXT:
            op.execute(f'ALTER TABLE "{table}" ALTER "{column}" TYPE text')
            op.execute(f'ALTER TABLE "{table}" ALTER "{column}" SET STATISTICS 0')
