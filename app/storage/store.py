"""The database and the blobs, as one process sees them."""

import sqlite3
import weakref

import sqlalchemy as sa

from app.settings import Settings
from app.storage.blobs import Blobs


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.store.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.blobs = Blobs(settings.store / "blobs")
        self.engine = _engine(settings)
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

    def ping(self) -> None:
        with self.engine.connect() as connection:
            connection.execute(sa.select(1))


def _engine(settings: Settings) -> sa.Engine:
    if settings.database_url:
        url = sa.make_url(settings.database_url.get_secret_value())
    else:
        url = sa.URL.create("sqlite", database=str(settings.store / "taurho.db"))
    if url.get_backend_name() != "sqlite":
        url = url.set(drivername="postgresql+psycopg")
        return sa.create_engine(url, pool_pre_ping=True, hide_parameters=True)

    # A transaction takes the write lock at its first change, and waits its turn for it.
    options = {"isolation_level": "IMMEDIATE", "timeout": 30}
    engine = sa.create_engine(url, connect_args=options, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def enforce_foreign_keys(connection: sqlite3.Connection, record: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")

    return engine
