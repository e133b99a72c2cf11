"""A folder for the counts that a server's processes share."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = "taurho-metrics-"
# Its files are mapped, and on a full disk a write to one would kill the process.
MEMORY = Path("/dev/shm")
# A folder this new may not have been locked yet.
YOUNG_SECONDS = 60


@contextmanager
def scratch_folder() -> Iterator[str]:
    """Also removes those of servers that were killed."""
    place = MEMORY if os.access(MEMORY, os.W_OK) else Path(tempfile.gettempdir())
    for other in place.glob(f"{PREFIX}*"):
        with suppress(OSError), _locked(other):
            if time.time() - other.stat().st_mtime > YOUNG_SECONDS:
                shutil.rmtree(other)
    with tempfile.TemporaryDirectory(prefix=PREFIX, dir=place) as folder, _locked(Path(folder), 0):
        yield folder


@contextmanager
def _locked(folder: Path, how: int = fcntl.LOCK_NB) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | how)
        yield
    finally:
        os.close(handle)
