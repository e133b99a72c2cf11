"""What backing up and restoring share. A backup is a zip file of a SQLite database and blobs."""

from collections.abc import Iterator

import sqlalchemy as sa

from app.jobs.records import UNFINISHED, blobs_of
from app.models.manifest import MANIFEST
from app.storage import tables
from app.storage.blobs import Blob

BLOBS = "blobs/"
# The others, and the queue's, describe the moment, and mean nothing to another store.
TABLES = [t for t in tables.metadata.sorted_tables if t not in (tables.changes, tables.loose_blobs)]
ROWS_AT_ONCE = 100


def blobs_in(connection: sa.Connection) -> Iterator[tuple[Blob, str]]:
    """Each with its owner. Those of jobs come first, since they are the soonest gone."""
    jobs, models = tables.jobs.c, tables.models.c
    waiting = sa.select(jobs.id, jobs.rows).where(jobs.status.in_(UNFINISHED)).order_by(jobs.id)
    for job in connection.execute(waiting).all():
        for blob in blobs_of(job):
            yield blob, f"the job {job.id}"
    for model in connection.execute(sa.select(models.name, models.version, models.manifest)).all():
        for blob in MANIFEST.validate_python(model.manifest).blobs.values():
            yield blob, f"{model.name}:{model.version}"


def copy_tables(source: sa.Connection, target: sa.Connection) -> None:
    for table in TABLES:
        # The target numbers these itself, in the same order, so that it can go on from there.
        columns = [column for column in table.c if column is not table.autoincrement_column]
        query = sa.select(*columns).order_by(*table.primary_key)
        rows = source.execute(query, execution_options={"yield_per": ROWS_AT_ONCE})
        for some in rows.mappings().partitions(ROWS_AT_ONCE):
            target.execute(table.insert(), list(map(dict, some)))
