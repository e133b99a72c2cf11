"""Preference studies, their answers, and keys for one study."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "studies",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False, unique=True, index=True),
        sa.Column("fits", sa.Integer, nullable=False),
        sa.Column("item_count", sa.Integer),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("fitted_at", sa.DateTime(timezone=True)),
        sa.Column("design", sa.JSON, nullable=False),
        sa.Column("report", sa.JSON),
        sa.Column("inherited", sa.JSON),
        sa.Column("learnt", sa.JSON),
        sa.Column("items", sa.JSON),
        sa.Column("catalogue", sa.LargeBinary),
    )
    op.create_table(
        "answers",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("study", sa.String, nullable=False),
        sa.Column("participant", sa.String, nullable=False),
        sa.Column("question", sa.String, nullable=False),
        sa.Column("chosen", sa.Integer, nullable=False),
        sa.Column("items", sa.JSON),
        sa.Column("features", sa.LargeBinary, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("study", "participant", "question", name="answers_once"),
        sa.ForeignKeyConstraint(["study"], ["studies.id"], "answers_study", ondelete="CASCADE"),
    )
    op.add_column("keys", sa.Column("study", sa.String))
