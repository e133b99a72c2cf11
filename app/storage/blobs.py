"""Immutable files beside the database. Users' text never reaches a path."""

import hashlib
import io
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from app.errors import Problem


class Blob(BaseModel, frozen=True):
    key: str
    size: int
    sha256: str


def write_durably(path: Path, content: bytes) -> None:
    """Create a file that only its owner can read, and that survives a power cut."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


class Blobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def staged(self, contents: Mapping[str, bytes]) -> Iterator[dict[str, Blob]]:
        """Write blobs for the rows that the block will commit, and remove them if it refuses.

        After any other error the commit may have gone through, so they stay.
        """
        self._folder.mkdir(mode=0o700, exist_ok=True)
        blobs = {}
        for name, content in contents.items():
            digest = hashlib.sha256(content).hexdigest()
            blobs[name] = Blob(key=uuid.uuid4().hex, size=len(content), sha256=digest)
            write_durably(self._folder / blobs[name].key, content)
        try:
            yield blobs
        except Problem:
            self.delete(blobs.values())
            raise

    def read(self, blob: Blob) -> bytes:
        damaged = Problem(
            "damaged_blob", f"The stored file blobs/{blob.key} is missing or damaged. Restore it."
        )
        try:
            content = (self._folder / blob.key).read_bytes()
        except FileNotFoundError:
            raise damaged from None
        if hashlib.sha256(content).hexdigest() != blob.sha256:
            raise damaged
        return content

    def delete(self, blobs: Iterable[Blob]) -> None:
        for blob in blobs:
            (self._folder / blob.key).unlink(missing_ok=True)


def pack_arrays(**arrays: NDArray[Any]) -> bytes:
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **arrays)
    return packed.getvalue()


def unpack_arrays(content: bytes) -> Mapping[str, NDArray[Any]]:
    """Each array is read when it is asked for."""
    arrays: Mapping[str, NDArray[Any]] = np.load(io.BytesIO(content), allow_pickle=False)
    return arrays
