"""The database and the blobs, as one process sees them."""

import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from app.settings import DATABASE, Settings
from app.storage.blobs import Blobs, Files
from app.storage.folder import Folder

# Without these, a server that has vanished is waited for over many minutes.
POSTGRESQL = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
}
SCRUB_SECONDS = 1


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.store.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.engine = _engine(settings)
        self.blobs = Blobs(_files(settings), self.engine)
        self.is_local = self.engine.dialect.name == "sqlite"
        self._glancing: sqlite3.Connection | None = None

    def glance(self, query: str) -> int | None:
        """One number, if it can be had without waiting. In WAL mode, no writer holds up a reader.

        For the event loop alone.
        """
        if not self.is_local:
            return None
        try:
            if self._glancing is None:
                self._glancing = sqlite3.connect(
                    str(self.engine.url.database), timeout=0, check_same_thread=False
                )
                weakref.finalize(self, self._glancing.close)
            return int(self._glancing.execute(query).fetchall()[0][0])
        except sqlite3.Error:
            return None

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """All its queries see one moment, and hold up no writer."""
        with self.engine.connect() as connection:
            if self.is_local:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    def scrub(self) -> None:
        """Empty SQLite's log, which still holds deleted rows, unless a reader is in the way."""
        if self.is_local:
            connecting = sqlite3.connect(str(self.engine.url.database), timeout=SCRUB_SECONDS)
            with closing(connecting) as connection, suppress(sqlite3.OperationalError):
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def ping(self) -> None:
        with self.engine.connect() as connection:
            connection.execute(sa.select(1))


def _files(settings: Settings) -> Files:
    if not settings.blob_url:
        return Folder(settings.store / "blobs")
    from app.storage.bucket import Bucket

    return Bucket(settings.blob_url)


def _engine(settings: Settings) -> sa.Engine:
    if not settings.database_url:
        return sqlite_engine(settings.store / DATABASE)
    url = sa.make_url(settings.database_url.get_secret_value())
    if url.get_backend_name() == "sqlite":
        return sqlite_engine(Path(str(url.database)))
    url = url.set(drivername="postgresql+psycopg", query={**POSTGRESQL, **url.query})
    return sa.create_engine(url, pool_pre_ping=True, hide_parameters=True)


def sqlite_engine(path: Path) -> sa.Engine:
    # A transaction takes the write lock at its first change, and waits its turn for it.
    options = {"isolation_level": "IMMEDIATE", "timeout": 30}
    url = sa.URL.create("sqlite", database=str(path))
    engine = sa.create_engine(url, connect_args=options, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def set_up(connection: sqlite3.Connection, record: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")

    return engine
