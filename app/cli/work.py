"""`taurho worker`: the worker's life as a process."""

import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from app.cli.companion import follow
from app.jobs.children import Children, be_nice
from app.settings import Settings

SWEEPS = 10
"""How often to sweep in the time that a loose blob is kept."""


def run_worker(settings: Settings, heartbeat: Path | None, parent: int | None) -> None:
    """`parent` is a socket to the `serve` that started this: we say when ready, and end with it."""
    be_nice()  # Its polling, too, would hold up predictions while a fit has the other cores.
    # Started first, so that it loads while the rest does.
    children = Children(["app.preferences.task", "app.transfer.preload"], settings.worker_jobs)
    from app.worker import Worker

    stop, hurry = threading.Event(), threading.Event()

    def stop_at_once(*_: object) -> None:
        hurry.set()
        stop.set()

    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    signal.signal(signal.SIGINT, stop_at_once)
    worker = Worker(settings, children)
    threading.Thread(
        target=_repeat, args=(worker.sweep, settings.sweep_seconds / SWEEPS), daemon=True
    ).start()
    try:
        worker.start()
        if parent is not None:
            follow(parent, stop_at_once)
        while not stop.is_set():
            if worker.look() and heartbeat:
                with suppress(OSError):
                    heartbeat.touch()
            stop.wait(worker.look_seconds)
    finally:
        worker.stop(drain=not hurry.is_set())


def _repeat(function: Callable[[], None], seconds: float) -> None:
    while True:
        function()
        time.sleep(seconds)
