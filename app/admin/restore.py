"""Filling an empty store from a backup, whichever database and blobs either of them has."""

import zipfile
import zlib
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from app.admin.archive import BLOBS, blobs_in, copy_tables
from app.errors import Conflict, Invalid
from app.jobs import leases, records
from app.jobs.queue import JobQueue
from app.settings import DATABASE, KEY_FILE, Settings
from app.storage.changes import changing
from app.storage.folder import write_durably
from app.storage.migrate import open_store, upgrade
from app.storage.store import Store, sqlite_engine
from app.storage.tables import jobs, keys, loose_blobs, names, studies


def restore(settings: Settings, path: Path) -> list[str]:
    """Gives the models and jobs whose blobs the backup lacks. It can be run again if cut short."""
    with ExitStack() as stack:
        archive = stack.enter_context(_opened(path))
        store = open_store(settings)
        stack.callback(store.engine.dispose)
        folder = stack.enter_context(TemporaryDirectory(dir=settings.store))
        engine = sqlite_engine(Path(archive.extract(DATABASE, folder)))
        stack.callback(engine.dispose)
        with engine.begin() as source:
            upgrade(source)
            with store.engine.connect() as target:
                _require_empty(target)
            lacking = _put_blobs(archive, source, store)
            with changing(store) as target:
                _require_empty(target)
                copy_tables(source, target)
                _enqueue_unfinished(target, JobQueue(store, settings))
        if KEY_FILE in archive.namelist() and not settings.key_file.exists():
            write_durably(settings.key_file, archive.read(KEY_FILE))
    return lacking


def _opened(path: Path) -> zipfile.ZipFile:
    try:
        with zipfile.ZipFile(path) as archive:
            is_whole = DATABASE in archive.namelist() and archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        is_whole = False
    if not is_whole:
        raise Invalid("corrupt_backup", f"{path} is damaged, or is not from `taurho backup`.")
    return zipfile.ZipFile(path)


def _require_empty(connection: sa.Connection) -> None:
    for table in names, studies, jobs, keys, loose_blobs:
        if connection.execute(sa.select(*table.primary_key).limit(1)).first():
            raise Conflict(
                "store_in_use",
                "This store has been used, and nothing is overwritten. Set TAURHO_STORE to a new "
                "folder, and TAURHO_DATABASE_URL, if you use it, to an empty database.",
            )


def _put_blobs(archive: zipfile.ZipFile, source: sa.Connection, store: Store) -> list[str]:
    held, files, lacking = set(archive.namelist()), store.blobs.files, []
    for blob, owner in blobs_in(source):
        if BLOBS + blob.key not in held:
            lacking.append(owner)
        elif files.get(blob.key) != (content := archive.read(BLOBS + blob.key)):
            files.delete(blob.key)
            files.put(blob.key, content)
    return list(dict.fromkeys(lacking))


def _enqueue_unfinished(connection: sa.Connection, queue: JobQueue) -> None:
    is_unfinished = jobs.c.status.in_(records.UNFINISHED)
    connection.execute(jobs.update().where(is_unfinished).values(leases.FREE))
    waiting = sa.select(jobs.c.id, jobs.c.name).where(is_unfinished).order_by(jobs.c.id)
    for job in connection.execute(waiting).all():
        queue.enqueue(connection, job.id, job.name)
