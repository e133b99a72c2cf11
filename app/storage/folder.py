"""Blobs' files in a folder, which may be a volume that several machines share."""

import os
from pathlib import Path

from app.errors import Unavailable
from app.storage.outages import outage_of


def write_durably(path: Path, content: bytes) -> None:
    """Create a file that only its owner can read, and that survives a power cut."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        try:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        except OSError:
            path.unlink()
            raise
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def check(self) -> None:
        self._path.mkdir(mode=0o700, exist_ok=True)
        sync_folder(self._path.parent)

    def put(self, key: str, content: bytes) -> None:
        try:
            write_durably(self._path / key, content)
        except OSError as error:
            raise outage_of(error) or _away() from error

    def get(self, key: str) -> bytes | None:
        try:
            return (self._path / key).read_bytes()
        except (FileNotFoundError, IsADirectoryError, PermissionError):
            self._require_folder()
            return None

    def delete(self, key: str) -> None:
        self._require_folder()
        (self._path / key).unlink(missing_ok=True)

    def _require_folder(self) -> None:
        """While a volume is away, its files are neither lost nor deleted."""
        if not self._path.is_dir():
            raise _away()


def _away() -> Unavailable:
    return Unavailable(
        "storage_unavailable", "The folder of blobs cannot be used. Try again later."
    )
