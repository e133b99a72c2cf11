"""The store's passing failures: the database or the bucket is away, or a disk is full."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from app.errors import Unavailable

OF_DATABASE = sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError
OUTAGES = *OF_DATABASE, Unavailable
# As SQLite and PostgreSQL name it.
FULL = "SQLITE_FULL", "53100"
DAMAGED = "SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001"


def outage_of(error: BaseException) -> Unavailable | None:
    cause = getattr(error, "orig", None)
    name = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
    if name in FULL or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return Unavailable("storage_full", "A disk of the service is full. Try again later.")
    if name in DAMAGED:
        return Unavailable("database_unavailable", "The database is damaged. Restore a backup.")
    if isinstance(error, OF_DATABASE):
        return Unavailable("database_unavailable", "The database does not answer. Try again later.")
    return None


@contextmanager
def reporting_outages() -> Iterator[None]:
    """For a child process, whose parent would take any other error for a crash."""
    try:
        yield
    except Exception as error:
        if outage := outage_of(error):
            raise outage from error
        raise
