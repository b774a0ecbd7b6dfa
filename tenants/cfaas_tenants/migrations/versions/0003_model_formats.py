"""Each model's format, so that old ones are found without reading them."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # The default also covers what the earlier release publishes while its cluster drains.
    op.add_column(
        "model_versions", sa.Column("format", sa.Integer, nullable=False, server_default="1")
    )
