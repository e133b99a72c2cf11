"""Bringing the database up to date at start, safely beside other processes that do the same."""

import fcntl

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from dbos import DBOS

from app.settings import Settings
from app.storage.store import Store

ADVISORY_LOCK = 0x7461_7572_686F  # "taurho"


def open_store(settings: Settings) -> Store:
    store = Store(settings)
    try:
        store.ping()
    except sa.exc.OperationalError as error:
        raise SystemExit(f"The database does not answer: {error.orig}") from None
    store.blobs.files.check()
    # SQLite does not wait for a lock when it changes to WAL, so processes take turns by a file.
    with (settings.store / "migration.lock").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        with store.engine.begin() as connection:
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                # The driver opens no transaction for CREATE TABLE.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(ADVISORY_LOCK)))
            upgrade(connection)
        DBOS.migrate(store.engine.url.render_as_string(hide_password=False))
    return store


def upgrade(connection: sa.Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "migrations:")
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise SystemExit(f"A later release of taurho wrote this store. {error}") from None
