"""Making sure that a child process does not outlive its parent."""

import fcntl
import os


def end_on_close(pipe: int, *, group: bool = False) -> None:
    """Linux kills this process, or its group, when the pipe's other end closes.

    Unlike a watching thread, that works while some library holds Python's lock.
    """
    fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpid() if group else os.getpid())
    fcntl.fcntl(pipe, fcntl.F_SETFL, fcntl.fcntl(pipe, fcntl.F_GETFL) | os.O_ASYNC)
