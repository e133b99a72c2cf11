"""The processes that a command keeps beside itself: a worker, and API processes."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

log = logging.getLogger(__name__)

RESTART_SECONDS = 1
# Beyond the time for which it may drain.
STOP_SECONDS = 5


class Companion:
    """Starts a taurho command, and starts it again if it dies. It ends when its socket closes."""

    def __init__(
        self,
        command: Sequence[str],
        drain_seconds: float,
        files: Sequence[int] = (),
        *,
        is_apart: bool = False,
    ) -> None:
        """One that `is_apart` does not get the terminal's Ctrl-C."""
        self._is_apart, self._is_ready = is_apart, False
        self._command, self._files, self._stopping = command, files, threading.Event()
        self._stop_seconds = drain_seconds + STOP_SECONDS
        self._start()

    def _start(self) -> None:
        self._link, theirs = socket.socketpair()
        with theirs:
            argv = [
                sys.executable,
                "-P",
                "-m",
                "app",
                *self._command,
                "--parent",
                str(theirs.fileno()),
            ]
            self._process = subprocess.Popen(
                argv, pass_fds=[theirs.fileno(), *self._files], start_new_session=self._is_apart
            )

    def wait_until_ready(self) -> None:
        if not self._link.recv(1):
            sys.exit(f"The {self._command[0]} process did not start.")
        self._is_ready = True
        threading.Thread(target=self._restart, daemon=True).start()

    def _restart(self) -> None:
        while True:
            status = self._process.wait()
            if self._stopping.wait(RESTART_SECONDS):
                return
            log.warning(
                "The %s process ended with status %s, and is started again",
                self._command[0],
                status,
            )
            self._link.close()
            self._start()

    def stop(self, *, at_once: bool = False) -> None:
        if not self._stopping.is_set():
            self._stopping.set()
            self._link.close() if at_once else self._process.terminate()

    def close(self) -> None:
        self.stop()
        try:
            self._process.wait(self._stop_seconds if self._is_ready else 0)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        if self._is_apart:  # A fork server that is still importing would hold our output open.
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._link.close()


def follow(parent: int, stop: Callable[[], object]) -> None:
    """In a companion: say that it is ready, and call `stop` once its parent has ended."""

    def wait() -> None:
        try:
            with suppress(ConnectionError), socket.socket(fileno=parent) as link:
                link.sendall(b"!")
                link.recv(1)
        finally:
            stop()

    threading.Thread(target=wait, daemon=True).start()
