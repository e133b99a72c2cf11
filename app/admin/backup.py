"""Writing a whole store, as it was at one moment, to one file. The service may be running."""

import os
import zipfile
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from app.admin.archive import BLOBS, blobs_in, copy_tables
from app.errors import Busy, Conflict, Damaged
from app.settings import DATABASE, KEY_FILE, Settings
from app.storage.folder import sync_folder
from app.storage.migrate import upgrade
from app.storage.store import Store, sqlite_engine

TRIES = 100


def back_up(store: Store, settings: Settings, path: Path) -> list[str]:
    """Gives what is wrong with each blob that had to be left out."""
    if path.exists():
        raise Conflict("file_exists", f"{path} exists. Name another file.")
    # Beside the result, which appears only when it is whole.
    with TemporaryDirectory(prefix=f"{path.name}.", suffix=".partial", dir=path.parent) as name:
        folder, draft = Path(name), Path(name, "backup")
        keys, faults = _copy(store, folder)
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.write(folder / DATABASE, DATABASE, zipfile.ZIP_DEFLATED, 1)
                with suppress(FileNotFoundError):
                    archive.write(settings.key_file, KEY_FILE)
                for key in keys:
                    archive.write(folder / key, BLOBS + key)
                    (folder / key).unlink()
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(0o600)
        draft.rename(path)
    sync_folder(path.parent)
    return faults


def _copy(store: Store, folder: Path) -> tuple[list[str], list[str]]:
    """A blob may be deleted after the snapshot begins. Then a later snapshot is taken."""
    copied: set[str] = set()
    damaged: dict[str, str] = {}
    for _ in range(TRIES):
        with store.snapshot() as source:
            keys, known = [], set(damaged)
            for blob, owner in blobs_in(source):
                keys.append(blob.key)
                if blob.key not in copied and blob.key not in damaged:
                    try:
                        (folder / blob.key).write_bytes(store.blobs.read(blob, owner))
                        copied.add(blob.key)
                    except Damaged as fault:
                        damaged[blob.key] = fault.detail
            # One that was unreadable before this snapshot began, yet is in it, is really damaged.
            if damaged.keys() == known:
                engine = sqlite_engine(folder / DATABASE)
                with engine.begin() as target:
                    upgrade(target)
                    copy_tables(source, target)
                engine.dispose()
                return [k for k in keys if k in copied], [damaged[k] for k in keys if k in damaged]
    raise Busy("store_busy", "The store changes faster than it can be copied. Stop the workers.")
