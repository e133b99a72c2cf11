"""`taurho worker`: the worker's life as a process."""

import asyncio
import logging
import signal
import threading
from pathlib import Path

from app.cli.companion import follow
from app.jobs.children import Children, be_nice
from app.settings import Settings

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5


def run_worker(settings: Settings, heartbeat: Path | None, parent: int | None) -> None:
    """`parent` is a socket to the `serve` that started this: we say when ready, and end with it."""
    be_nice()  # Its polling, too, would hold up predictions while a fit has the other cores.
    # Started first, so that it loads while the rest does.
    children = Children(["app.transfer.preload"], settings.worker_jobs)
    from sqlalchemy.exc import OperationalError

    from app.worker import working

    stop = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stop.set())
    with working(settings, children) as store:
        asyncio.run(children.call("gc:enable", seconds=60))  # Returns once children can start.
        if parent is not None:
            follow(parent, stop.set)
        while not stop.is_set():
            if heartbeat:
                try:
                    store.ping()
                    heartbeat.touch()
                except OperationalError:
                    log.warning("The database does not answer")
            stop.wait(HEARTBEAT_SECONDS)
