"""The worker that `taurho serve` keeps beside the API."""

import logging
import socket
import subprocess
import sys
import threading

log = logging.getLogger(__name__)

RESTART_SECONDS = 1
STOP_SECONDS = 5


class Companion:
    """Starts a worker, and starts it again if it dies. The worker ends when its socket closes."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._start()

    def _start(self) -> None:
        self._link, theirs = socket.socketpair()
        with theirs:
            argv = [sys.executable, "-P", "-m", "app", "worker", "--parent", str(theirs.fileno())]
            self._process = subprocess.Popen(argv, pass_fds=[theirs.fileno()])

    def wait_until_ready(self) -> None:
        if not self._link.recv(1):
            sys.exit("The worker did not start.")
        threading.Thread(target=self._restart, daemon=True).start()

    def _restart(self) -> None:
        while True:
            status = self._process.wait()
            if self._stopping.wait(RESTART_SECONDS):
                return
            log.warning("The worker ended with status %s, and is started again", status)
            self._link.close()
            self._start()

    def close(self) -> None:
        self._stopping.set()
        self._process.terminate()
        try:
            self._process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self._link.close()
