"""Keys, loose blobs, and workers' leases on jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "keys",
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("access", sa.String, nullable=False),
        sa.Column("models", sa.JSON(none_as_null=True)),
        sa.Column("created_at", sa.DateTime(timezone=True)),
        sa.Column("revoked_at", sa.DateTime(timezone=True)),
    )
    op.create_table(
        "loose_blobs",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("doomed", sa.Boolean, nullable=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
    )
    op.alter_column("jobs", "attempts", new_column_name="crashes")
    op.add_column("jobs", sa.Column("holder", sa.String))
    op.add_column("jobs", sa.Column("beats", sa.Integer, nullable=False, server_default="0"))
    op.create_index("ix_jobs_model", "jobs", ["model"])
