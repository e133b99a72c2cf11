"""The database's tables. A change here needs a migration."""

from datetime import UTC, datetime

import sqlalchemy as sa


class Timestamp(sa.TypeDecorator[datetime]):
    """Always in UTC. SQLite keeps no time zone, and PostgreSQL answers in the session's."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def now() -> datetime:
    return datetime.now(UTC)


metadata = sa.MetaData()

# Outlives a name's models, so that no version number is used twice.
names = sa.Table(
    "names",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("last_version", sa.Integer, nullable=False),
)

models = sa.Table(
    "models",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("manifest", sa.JSON, nullable=False),
    sa.Column("report", sa.JSON(none_as_null=True)),
    sa.Column("created_at", Timestamp, nullable=False, default=now),
)

# A transferred model ("lab:1") or an unfinished job ("job 3f…") needs this source. The foreign key
# settles a race between using a source and deleting it.
uses = sa.Table(
    "uses",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("used_by", sa.String, primary_key=True, index=True),
    sa.ForeignKeyConstraint(["name", "version"], [models.c.name, models.c.version], "uses_model"),
)

aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("alias", sa.String, primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("earlier", sa.JSON, nullable=False),
    sa.Column("moved_at", Timestamp, nullable=False),
    sa.ForeignKeyConstraint(
        ["name", "version"], [models.c.name, models.c.version], "aliases_model"
    ),
)

# One row, which counts every change in what a reference or a key means.
changes = sa.Table("changes", metadata, sa.Column("total", sa.BigInteger, nullable=False))

scores = sa.Table(
    "scores",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.String, nullable=False, index=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("figures", sa.JSON, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False, default=now),
    sa.ForeignKeyConstraint(
        ["name", "version"], [models.c.name, models.c.version], "scores_model", ondelete="CASCADE"
    ),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("name", sa.String, nullable=False),
    sa.Column("status", sa.String, nullable=False, index=True),
    sa.Column("progress", sa.Float, nullable=False, default=0.0),
    sa.Column("crashes", sa.Integer, nullable=False, default=0),
    sa.Column("plan", sa.JSON, nullable=False),
    sa.Column("rows", sa.JSON, nullable=False),  # A blob, or JSON's null.
    sa.Column("idempotency_key", sa.String, unique=True, index=True),
    sa.Column("fingerprint", sa.String),
    sa.Column("error", sa.JSON(none_as_null=True)),
    sa.Column("model", sa.String, index=True),
    sa.Column("report", sa.JSON(none_as_null=True)),
    sa.Column("created_at", Timestamp, nullable=False, default=now, index=True),
    sa.Column("finished_at", Timestamp),
    sa.Column("started_at", Timestamp),
    sa.Column("seconds", sa.Float),
    sa.Column("holder", sa.String),
    sa.Column("beats", sa.Integer, nullable=False, server_default="0"),
)

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("digest", sa.String, primary_key=True),
    sa.Column("id", sa.String, nullable=False),
    sa.Column("name", sa.String, nullable=False),
    sa.Column("access", sa.String, nullable=False),
    sa.Column("models", sa.JSON(none_as_null=True)),
    sa.Column("created_at", Timestamp),
    sa.Column("revoked_at", Timestamp),
    sa.Column("study", sa.String),
)

# SQLite reads a row's columns in order, so the large ones come last.
studies = sa.Table(
    "studies",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("name", sa.String, nullable=False, unique=True, index=True),
    sa.Column("fits", sa.Integer, nullable=False, default=0),
    sa.Column("item_count", sa.Integer),
    sa.Column("created_at", Timestamp, nullable=False, default=now),
    sa.Column("fitted_at", Timestamp),
    sa.Column("design", sa.JSON, nullable=False),
    sa.Column("report", sa.JSON(none_as_null=True)),
    sa.Column("inherited", sa.JSON(none_as_null=True)),
    sa.Column("learnt", sa.JSON(none_as_null=True)),
    sa.Column("items", sa.JSON(none_as_null=True)),
    sa.Column("catalogue", sa.LargeBinary),
)

answers = sa.Table(
    "answers",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("study", sa.String, nullable=False),
    sa.Column("participant", sa.String, nullable=False),
    sa.Column("question", sa.String, nullable=False),
    sa.Column("chosen", sa.Integer, nullable=False),
    sa.Column("items", sa.JSON(none_as_null=True)),
    sa.Column("features", sa.LargeBinary, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.UniqueConstraint("study", "participant", "question", name="answers_once"),
    sa.ForeignKeyConstraint(["study"], [studies.c.id], "answers_study", ondelete="CASCADE"),
)

# Those that no row points to. A doomed one is being deleted, and can no longer be given a row.
loose_blobs = sa.Table(
    "loose_blobs",
    metadata,
    sa.Column("key", sa.String, primary_key=True),
    sa.Column("doomed", sa.Boolean, nullable=False),
    sa.Column("since", Timestamp, nullable=False, default=now),
)
