"""Keys that expire, people and their sessions, and indexes for searches of the audit trail."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_SEARCHES = {
    "time": [],
    "key": ["key_id"],
    "kind": ["kind"],
    "context": ["context_id"],
    "trace": ["trace_id"],
}


def upgrade() -> None:
    # An operator with a long trail may have built them beforehand, without blocking writes.
    for name, columns in _SEARCHES.items():
        indexed = ["tenant_id", *columns, "created_at", "position"]
        op.create_index(f"records_by_{name}", "records", indexed, if_not_exists=True)
    op.add_column("keys", sa.Column("expires_at", sa.Double))
    op.add_column("keys", sa.Column("person_id", sa.Text))
