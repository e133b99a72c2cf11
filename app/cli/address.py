"""How a command finds the service that runs on its store, on whichever port."""

import fcntl
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

FILE = "address"


@contextmanager
def announced(store: Path, url: str) -> Iterator[None]:
    """The file counts only while it is locked, so that no key goes to a port's next owner."""
    with (store / FILE).open("a") as file:
        with suppress(OSError):  # Another service of this store is announced.
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            file.truncate(0)
            print(socket.gethostname(), url, file=file, flush=True)
        yield


def running_at(store: Path) -> str | None:
    with suppress(FileNotFoundError), (store / FILE).open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            machine, _, url = file.read().strip().partition(" ")
            return url if machine == socket.gethostname() else None
    return None
