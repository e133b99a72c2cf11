"""Calling a function in a child process, which can be stopped and can crash alone."""

import asyncio
import importlib
import json
import logging
import multiprocessing
import multiprocessing.forkserver
import os
import signal
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import cast

from app import errors, logs
from app.lifetime import end_on_close

log = logging.getLogger(__name__)

POLL_SECONDS, EXIT_SECONDS = 0.05, 1
# A prediction then gets a core at once, while fits use them all.
NICENESS = 10
# Work that lasts longer than this gives way to their clients too.
SHORT_SECONDS, GROUP_NICENESS = 1, 19


class ChildDiedError(Exception):
    """The child ended without an answer. The text says how."""


class Children:
    """A process has one of these. Its children fork from a server that has imported `preload`."""

    def __init__(self, preload: Sequence[str], concurrency: int) -> None:
        # Our own threads use the cores. BLAS's would also make sums depend on the machine.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Else an `app.py` in the working directory would hide this package from the server.
        os.environ["PYTHONSAFEPATH"] = "1"
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(["app.jobs.nice", *preload])
        # The server inherits this, so that Ctrl-C during its imports prints no traceback.
        interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        multiprocessing.forkserver.ensure_running()
        signal.signal(signal.SIGINT, interrupt)
        self._threads = ThreadPoolExecutor(concurrency)

    async def call(self, function: str, *arguments: object, seconds: float) -> list[bytes]:
        """Call `module:function`, which gives a list of bytes or None.

        Raises the child's `Problem`, `TimeoutError` or `ChildDiedError`. Cancelling kills it.
        """
        stop = threading.Event()
        try:
            supervising = self._threads.submit(self._supervise, function, arguments, seconds, stop)
            return await asyncio.wrap_future(supervising)
        finally:
            stop.set()

    def _supervise(
        self, function: str, arguments: Sequence[object], seconds: float, stop: threading.Event
    ) -> list[bytes]:
        ours, theirs = self._context.Pipe()
        child = self._context.Process(target=_child, args=(theirs, function, arguments))
        with ours:
            with theirs:
                child.start()
            try:
                deadline = time.monotonic() + seconds
                while not ours.poll(POLL_SECONDS):
                    if time.monotonic() > deadline:
                        raise TimeoutError
                    if stop.is_set():
                        raise ChildDiedError
                # Not `recv`, which unpickles: the child may have opened a hostile file.
                answer = json.loads(ours.recv_bytes())
                if "problem" in answer:
                    kinds = {kind.status: kind for kind in errors.Problem.__subclasses__()}
                    raise kinds.get(answer["status"], errors.Problem)(*answer["problem"])
                return [ours.recv_bytes() for _ in range(answer["parts"])]
            except (EOFError, ConnectionError) as error:
                child.join(EXIT_SECONDS)
                raise ChildDiedError(_ending(child.exitcode)) from error
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(cast(int, child.pid), signal.SIGKILL)  # If it leads a group.
                if child.is_alive():
                    child.kill()
                child.join()


def _ending(status: int | None) -> str:
    if status == -signal.SIGKILL:
        return "was killed, perhaps for lack of memory"
    if status is not None and status < 0:
        return f"was ended by the signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}, and the worker's log may say why"


def lead_session() -> None:
    """In a child: from now on, the programs that it starts end with it."""
    with suppress(PermissionError):  # It does already.
        os.setsid()
    _end_with_parent(group=True)


def _end_with_parent(*, group: bool) -> None:
    if parent := multiprocessing.parent_process():
        end_on_close(parent.sentinel, group=group)


def be_nice() -> None:
    os.nice(max(0, NICENESS - os.nice(0)))


def _child(parent: Connection, function: str, arguments: Sequence[object]) -> None:
    # Ctrl-C reaches the whole process group, but only the parent knows what it means for the work.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)
    _end_with_parent(group=False)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()

    be_nice()
    logs.set_up("warning")
    parts: list[bytes] = []
    module, _, name = function.partition(":")
    try:
        parts = getattr(importlib.import_module(module), name)(*arguments) or []
        answer: dict[str, object] = {"parts": len(parts)}
    except errors.Problem as problem:
        answer = {"status": problem.status, "problem": [problem.code, problem.detail]}
    except Exception:
        log.exception("%s failed", function)
        raise SystemExit(1) from None
    finally:
        logs.flush()
    for message in json.dumps(answer).encode(), *parts:
        parent.send_bytes(message)


def _end_with(parent: Connection) -> None:
    # The parent never writes, so this wakes only when its end closes.
    if not parent.poll(SHORT_SECONDS):
        _give_way()
    parent.poll(None)
    os._exit(1)


def _give_way() -> None:
    """Linux may share the cores out by session first, and niceness then counts only within one."""
    with suppress(OSError), Path("/proc/self/autogroup").open("r+") as group:
        lead_session()
        group.write(str(GROUP_NICENESS))
