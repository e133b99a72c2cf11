"""What surrounds every request: its id, its metrics and its line in the log."""

import asyncio
import itertools
import logging
import os
import re
import time
from collections.abc import Callable
from contextvars import ContextVar
from http import HTTPMethod
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.http import metrics

log = logging.getLogger(__name__)

USABLE_ID = re.compile(rb"[\w.:-]{1,100}")
METHODS = set(HTTPMethod.__members__)
ROUTINE = "/health/", "/v2/health/", "/metrics"

_notes: ContextVar[dict[str, Any]] = ContextVar("notes")


def note(**fields: Any) -> None:
    """Add to the request's line in the log. Never a user's text."""
    _notes.get({}).update(fields)


def header(scope: Scope, name: bytes) -> bytes:
    """Empty if it is absent. Starlette's own way raises and catches an error for that."""
    value: bytes = scope["header_values"].get(name, b"")
    return value


class Observe:
    def __init__(self, app: ASGIApp, cut_short: Callable[[str], ASGIApp]) -> None:
        """`cut_short` gives the reply, by path, to a request that a shutdown ends."""
        self._cut_short = cut_short
        self._app, self._logs_all = app, log.isEnabledFor(logging.INFO)
        self._prefix, self._count = os.urandom(6).hex(), itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        start, status = time.perf_counter(), 0
        notes: dict[str, Any] = {}
        scope["header_values"] = dict(scope["headers"])
        given = header(scope, b"x-request-id")
        is_usable = given and USABLE_ID.fullmatch(given)
        identity = given.decode() if is_usable else f"{self._prefix}-{next(self._count)}"
        logs.request_id.set(identity)
        _notes.set(notes)

        async def with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", identity.encode())]
            await send(message)

        try:
            await self._app(scope, receive, with_id)
        except asyncio.CancelledError:
            if status:
                raise
            await self._cut_short(scope["path"])(scope, receive, with_id)
        finally:
            seconds, status = time.perf_counter() - start, status or 500
            # The route's pattern, since a path is the user's text, and there is no end to those.
            route = getattr(scope.get("route"), "path", "other")
            method = scope["method"] if scope["method"] in METHODS else "other"
            metrics.count_request(route, method, status, seconds)
            is_logged = self._logs_all and not (status == 200 and route.startswith(ROUTINE))
            if is_logged or status >= 500:
                fields = {
                    "level": "error" if status >= 500 else "info",
                    "message": "request",
                    "request_id": identity,
                    "method": method,
                    "route": route,
                    "status": status,
                    "ms": int(seconds * 1e5) / 100,
                }
                logs.emit(fields | notes)
