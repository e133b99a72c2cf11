"""Logs as JSON lines on standard error. They hold no key, and no value from a user's table."""

import atexit
import logging
import sys
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

FLUSH_SECONDS, QUIET_SECONDS = 0.05, 10
# If nothing reads the log, the oldest lines are dropped, and no request waits.
MOST_WAITING = 100_000

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_waiting: deque[dict[str, Any]] = deque(maxlen=MOST_WAITING)


def emit(fields: dict[str, Any]) -> None:
    """Queue a line. A `logging` record would add a third to a small request's time."""
    _waiting.append({"time": datetime.now(UTC), **fields})


def flush() -> None:
    with suppress(IndexError, OSError, ValueError):
        while _waiting:
            # A pipe takes this much in one piece, so the lines of several processes do not mix.
            lines = b""
            while _waiting and len(lines) < 3000:
                lines += orjson.dumps(_waiting.popleft(), option=orjson.OPT_APPEND_NEWLINE)
            sys.stderr.buffer.write(lines)
            sys.stderr.buffer.flush()


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        fields = {"level": record.levelname.lower(), "logger": record.name}
        fields["message"] = record.getMessage().strip().encode(errors="replace").decode()
        if current := request_id.get():
            fields["request_id"] = current
        # An exception's text may quote a row, so only its type and its frames are kept.
        if record.exc_info and (error := record.exc_info[1]):
            fields["error"] = type(error).__name__
            fields["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        emit(fields | getattr(record, "fields", {}))


class Seldom(logging.Filter):
    """Lets each place in the code speak once in a while."""

    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place, now = (record.pathname, record.lineno), time.monotonic()
        if now < self._quiet_until.get(place, 0):
            return False
        self._quiet_until[place] = now + QUIET_SECONDS
        return True


def set_up(level: str) -> None:
    """Libraries log from `warning` up, since below that some show what they send."""
    logging.basicConfig(level=max(logging.WARNING, number_of(level)), handlers=[_Handler()])
    logging.getLogger("app").setLevel(level.upper())
    logging.captureWarnings(True)
    threading.Thread(target=_keep_flushing, daemon=True).start()
    atexit.register(flush)


def number_of(level: str) -> int:
    return logging.getLevelNamesMapping()[level.upper()]


def _keep_flushing() -> None:
    while True:
        time.sleep(FLUSH_SECONDS)
        flush()
